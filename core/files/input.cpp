#include "core/files/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/base/threads.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {

FileError not_a_regular_file(std::string_view path, mode_t mode) {
  if (S_ISDIR(mode))
    return {Code::folder_not_file, concat(path, " is a folder, not a file"), std::string(path)};
  const char* const kind = S_ISFIFO(mode) ? "pipe" : S_ISSOCK(mode) ? "socket" : "device";
  return {Code::special_file, concat(path, " is a ", kind, ", not a regular file"), std::string(path)};
}

FileError changed_while_read(std::string_view path) {
  return {Code::changed_while_read, concat(path, " changed while it was being read")};
}

InputFile::InputFile(std::string path, Links links, Opener* opener) : path_(std::move(path)) {
  const auto require_regular = [this](int stat_result) {
    if (stat_result != 0) throw FileError::from_errno("read", path_, errno);
    if (!S_ISREG(status_.st_mode)) throw not_a_regular_file(path_, status_.st_mode);
  };
  if (links == Links::follow) require_regular(stat(path_.c_str(), &status_));
  const int flags = O_RDONLY | O_NONBLOCK | (links == Links::refuse ? O_NOFOLLOW : 0);
  descriptor_ =
      opener != nullptr ? opener->open(path_, flags, "read") : Descriptor::open(path_, flags, "read");
  require_regular(fstat(descriptor(), &status_));
}

std::optional<InputFile> InputFile::open_if_present(const std::string& path, KnownType seen, Opener* opener) {
  if (seen == KnownType::absent) return std::nullopt;
  try {
    if (seen == KnownType::regular_file) return InputFile(path, Links::refuse, opener);
  } catch (const FileError&) {
    // It is no longer as it was seen.
  }
  if (access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)) {
    return std::nullopt;
  }
  return InputFile(path, Links::follow);
}

void InputFile::stream(std::span<u8> buffer, const std::function<void(ByteView)>& consume) const {
  u64 total = 0;
  for (bool ended = false; !ended;) {
    checkpoint();
    const std::size_t count =
        read_some(descriptor(), {reinterpret_cast<char*>(buffer.data()), buffer.size()}, path_);
    consume({buffer.data(), count});
    total += count;
    ended = count == 0 || total > size() || (total == size() && count < buffer.size());
  }
  require_unchanged();
  if (total != size()) throw changed_while_read(path_);
}

void InputFile::fill(std::span<u8> into, u64 offset) const {
  if (read_from(descriptor(), offset, {reinterpret_cast<char*>(into.data()), into.size()}, path_) !=
      into.size())
    throw changed_while_read(path_);
}

void InputFile::will_need(u64 offset, std::size_t count) const {
  posix_fadvise(descriptor(), static_cast<off_t>(offset), static_cast<off_t>(count), POSIX_FADV_WILLNEED);
}

void InputFile::require_unchanged() const {
  struct stat after {};
  if (fstat(descriptor(), &after) != 0) throw FileError::from_errno("read", path_, errno);
  const auto moment = [](const timespec& time) { return std::pair(time.tv_sec, time.tv_nsec); };
  if (after.st_size != status_.st_size || moment(after.st_mtim) != moment(status_.st_mtim))
    throw changed_while_read(path_);
  // A writer can put the modification time back, but not the time of the last change. Gaining or losing a
  // name moves that too, and may hide a write.
  if (after.st_nlink != status_.st_nlink)
    throw FileError(Code::relinked_while_read,
                    concat(path_, " was linked, replaced or removed while it was being read"));
  if (moment(after.st_ctim) != moment(status_.st_ctim)) throw changed_while_read(path_);
}

std::string InputFile::read_at(u64 offset, std::size_t count) const {
  std::string bytes(std::min<u64>(count, size() - std::min(offset, size())), '\0');
  bytes.resize(read_from(descriptor(), offset, bytes, path_));
  return bytes;
}

NamedInput::NamedInput(const std::string& path, NamedPipes pipes) : name_(name_of_input(path)) {
  // A descriptor is taken over, not opened again: that also works for sockets, and for another user's pipe.
  const std::optional<int> number = descriptor_named(path);
  if (!number && pipes == NamedPipes::allow) {
    if (is_folder(path)) throw not_a_regular_file(path, S_IFDIR);
    descriptor_ = Descriptor::open(path, O_RDONLY, "read");
    return;
  }
  const std::optional<InputFile> file = number ? std::nullopt : std::optional(InputFile(path, Links::follow));
  descriptor_ = Descriptor(fcntl(file ? file->descriptor() : number.value_or(-1), F_DUPFD_CLOEXEC, 0));
  if (!descriptor_.is_open()) throw FileError::from_errno("read", name_, errno);
}

u64 NamedInput::known_size() const {
  struct stat status {};
  return fstat(descriptor(), &status) == 0 && S_ISREG(status.st_mode) ? static_cast<u64>(status.st_size) : 0;
}

std::optional<u64> NamedInput::position() const {
  const off_t position = lseek(descriptor(), 0, SEEK_CUR);
  return position < 0 ? std::nullopt : std::optional(static_cast<u64>(position));
}

void NamedInput::skip(std::size_t bytes) const {
  if (lseek(descriptor(), static_cast<off_t>(bytes), SEEK_CUR) < 0)
    throw FileError::from_errno("read", name_, errno);
}

std::string read_link(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path target = std::filesystem::read_symlink(path, failure);
  if (failure) throw FileError::from_errno("read the link", path, failure.value());
  return target.native();
}

}  // namespace falcongpu
