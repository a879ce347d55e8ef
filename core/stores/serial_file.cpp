#include "core/stores/serial_file.hpp"

#include <unistd.h>

#include <cerrno>

#include "core/files/input.hpp"
#include "core/files/output.hpp"

namespace falcongpu {
namespace {

std::string read_whole(const NamedInput& input) {
  std::string text;
  if (!input.read_up_to(kLargestTrustFile, text))
    throw Error(Code::list_too_large, input.name() + " is larger than 128 MiB");
  return text;
}

// A link that leads nowhere may stand for a disk that is not mounted, so it is not taken for absent.
std::optional<struct stat> status_if_there(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) throw FileError::from_errno("read", path, errno);
  return std::nullopt;
}

}  // namespace

Serials read_serial_file(const std::string& path) {
  if (status_if_there(path)) return parse_serials(read_whole({path, NamedPipes::refuse}), path);
  require_writable(path);
  return {};
}

void record_serials(const std::string& path, const Serials& accepted) {
  const std::string target = through_links(path);
  while (true) {
    const ReplacementLock lock(target);
    const Serials before = read_serial_file(target);
    Serials serials = before;
    for (const auto& [key, serial] : accepted) serials[key] = std::max(serials[key], serial);
    if (serials == before) return;
    OutputFile file(target);
    if (const std::optional<struct stat> old = status_if_there(target)) file.take_owner_and_mode_of(*old);
    file.write(format_serials(serials));
    if (file.commit_over(lock, Durable::now)) return;
  }
}

std::set<Fingerprint> read_revoked(const std::string& path) {
  const NamedInput input(path, NamedPipes::allow);
  return parse_revoked(read_whole(input), input.name());
}

}  // namespace falcongpu
