#include "core/files/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "core/base/threads.hpp"

namespace falcongpu {
namespace {

// After a failed call: goes on if it only needs repeating, and throws otherwise.
void recover(int descriptor, short event, std::string_view action, std::string_view path,
             bool may_stop = true) {
  if (errno != EINTR && errno != EAGAIN) throw FileError::from_errno(action, path, errno);
  if (may_stop) checkpoint();
  pollfd waiting = {descriptor, event, 0};
  poll(&waiting, 1, 50);
}

Descriptor open_from(int folder, const std::string& path, std::size_t name_at, int flags,
                     std::string_view action) {
  while (true) {
    const int number = openat(folder, path.c_str() + name_at, flags | O_CLOEXEC | O_NOCTTY);
    if (number >= 0) return Descriptor(number);
    if (errno != EINTR) throw FileError::from_errno(action, path, errno);
    checkpoint();
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

Descriptor Descriptor::open(const std::string& path, int flags, std::string_view action) {
  return open_from(AT_FDCWD, path, 0, flags, action);
}

Descriptor Opener::open(const std::string& path, int flags, std::string_view action) {
  const Start start = start_for(path);
  return open_from(start.folder, path, start.name_at, flags, action);
}

u64 Opener::size_of_file(const std::string& path) {
  const Start start = start_for(path);
  struct stat status {};
  const bool found = fstatat(start.folder, path.c_str() + start.name_at, &status, 0) == 0;
  return found && S_ISREG(status.st_mode) ? static_cast<u64>(status.st_size) : 0;
}

Opener::Start Opener::start_for(const std::string& path) {
  const std::string_view prefix(path.data(), path.rfind('/') + 1);
  if (prefix != prefix_) {
    prefix_ = prefix;
    folder_ = Descriptor();
  } else if (!folder_.is_open() && !prefix.empty()) {
    folder_ = Descriptor(::open(prefix_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  // A path too long for the system fails wherever it stands in its folder.
  if (!folder_.is_open() || path.size() >= PATH_MAX) return {AT_FDCWD, 0};
  return {folder_.get(), prefix.size()};
}

void stop_sharing_descriptors() {
#if !defined(__SANITIZE_THREAD__)  // which would take equal numbers for one descriptor
  close_range(~0U, ~0U,
              CLOSE_RANGE_UNSHARE);  // it closes nothing, and sandboxes that forbid unshare allow it
#endif
}

std::size_t read_some(int descriptor, std::span<char> into, std::string_view path) {
  while (true) {
    const ssize_t count = read(descriptor, into.data(), into.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    recover(descriptor, POLLIN, "read", path);
  }
}

std::size_t read_from(int descriptor, u64 offset, std::span<char> into, std::string_view path) {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const ssize_t got =
        pread(descriptor, &into[filled], into.size() - filled, static_cast<off_t>(offset + filled));
    if (got == 0) break;
    if (got < 0) {
      recover(descriptor, POLLIN, "read", path);
    } else {
      filled += static_cast<std::size_t>(got);
    }
  }
  return filled;
}

void write_all(int descriptor, std::string_view bytes, std::string_view path) {
  constexpr double kPatience = 1;  // an interrupted run still gets its report to a reader that is only slow
  for (Stopwatch stalled; !bytes.empty();) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0) {
      recover(descriptor, POLLOUT, "write", path, stalled.seconds() > kPatience);
    } else {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      stalled = {};
    }
  }
}

bool input_ready(int descriptor, int milliseconds) {
  pollfd waiting = {descriptor, POLLIN, 0};
  return poll(&waiting, 1, milliseconds) > 0;
}

}  // namespace falcongpu
