#include "core/files/temporary.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <ctime>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/files/descriptor.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"

namespace falcongpu {
namespace {

constexpr char kBeforeDomain = '@';

// Anyone may use the prefix, but only we follow it with two numbers (the first in hex, in release 0.1.0).
bool was_named_by_us(std::string_view path) {
  std::string_view rest = last_component(path).substr(kTemporaryPrefix.size());
  const std::string_view numbers = take_until(rest, kBeforeDomain);
  return numbers.find('-') != std::string_view::npos &&
         numbers.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

bool may_be_locked_unseen(const std::string& path, const struct stat& status) {
  constexpr std::time_t kDay = std::time_t{24} * 60 * 60;
  std::string_view domain = last_component(path);
  take_until(domain, kBeforeDomain);
  return !domain.empty() && domain != lock_domain_of(folder_of(path)) &&
         std::time(nullptr) - status.st_mtime < kDay;
}

}  // namespace

bool is_temporary(std::string_view path) { return last_component(path).starts_with(kTemporaryPrefix); }

std::string lock_domain_of(const std::string& folder) {
  utsname machine{};
  struct stat status {};
  uname(&machine);
  stat(folder.c_str(), &status);  // if it fails, so does whatever is done there next
  const std::string mount = concat(machine.nodename, "/", status.st_dev);
  return to_hex(digest_of(HashKind::sha256, bytes_of(mount)).bytes().first(4));
}

std::string new_temporary_name(std::string_view lock_domain) {
  return concat(kTemporaryPrefix, gettid(), "-", std::chrono::system_clock::now().time_since_epoch().count(),
                kBeforeDomain, lock_domain);
}

void remove_if_abandoned(const std::string& path) {
  struct stat status {};
  if (!was_named_by_us(path) || lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      may_be_locked_unseen(path, status))
    return;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (file.is_open() && flock(file.get(), LOCK_SH | LOCK_NB) == 0) unlink(path.c_str());
}

void remove_abandoned_in(const std::string& folder) {
  const std::string prefix = as_prefix(folder);
  list_folder(folder, [&prefix](std::string_view name, EntryType /*type*/) {
    if (is_temporary(name)) remove_if_abandoned(concat(prefix, name));
  });
}

}  // namespace falcongpu
