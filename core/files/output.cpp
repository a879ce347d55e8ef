#include "core/files/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

// Puts its path in `temporary`.
Descriptor create_temporary(const std::string& path, mode_t mode, std::string_view lock_domain,
                            std::string& temporary) {
  const std::string folder = folder_of(path);
  while (true) {
    temporary =
        as_prefix(folder) + new_temporary_name(lock_domain.empty() ? lock_domain_of(folder) : lock_domain);
    Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    require_written(file.is_open() || errno == EEXIST, path);
    if (file.is_open()) return file;
  }
}

void rename_over(const std::string& from, const std::string& to) {
  require_written(std::rename(from.c_str(), to.c_str()) == 0, to);
}

// NFS has no flags for renaming, and exFAT has no hard links either.
bool rename_unless_taken(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST) return false;
  require_written(errno == EINVAL || errno == ENOSYS, to);
  if (link(from.c_str(), to.c_str()) == 0) {
    require_written(unlink(from.c_str()) == 0, to);
    return true;
  }
  const LockedFile folder(Descriptor(open(folder_of(to).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  if (is_present(to)) return false;
  rename_over(from, to);
  return true;
}

bool is_stream(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

}  // namespace

void require_written(bool succeeded, const std::string& path) {
  if (!succeeded) throw FileError::from_errno("write", path, errno);
}

void require_clean_close(int descriptor, const std::string& path) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  require_written(copy >= 0 && close(copy) == 0, path);
}

// A folder that cannot be read, or a file system that does not sync folders, has done what it can.
void sync_folder_of(const std::string& path) {
  const Descriptor folder(open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require_written(!folder.is_open() || fsync(folder.get()) == 0 || errno == EINVAL, path);
}

OutputFile::OutputFile(std::string path, mode_t mode, std::string_view lock_domain)
    : path_(std::move(path)), file_(create_temporary(path_, mode, lock_domain, temporary_)) {}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::take_owner_and_mode_of(const struct stat& old) {
  const bool has_group =
      fchown(descriptor(), old.st_uid, old.st_gid) == 0 || fchown(descriptor(), -1, old.st_gid) == 0;
  // Another group must not get the old one's rights, and some file systems have no modes.
  std::ignore = fchmod(descriptor(), old.st_mode & (has_group ? 0777 : 0707));
}

void OutputFile::write(std::string_view bytes) {
  constexpr u64 kWorthSending = u64{8} << 20;
  write_all(descriptor(), bytes, path_);
  written_ += bytes.size();
  if (written_ - sent_to_disk_ >= kWorthSending) {  // only a hint, so that the disk works while we do
    sync_file_range(descriptor(), static_cast<off_t>(sent_to_disk_),
                    static_cast<off_t>(written_ - sent_to_disk_), SYNC_FILE_RANGE_WRITE);
    sent_to_disk_ = written_;
  }
}

void OutputFile::commit(Durable durable, Existing existing) {
  if (existing == Existing::replace) {
    commit_by(durable, [this] {
      rename_over(temporary_, path_);
      return true;
    });
  } else if (!commit_unless_taken(durable)) {
    throw FileError::from_errno("write", path_, EEXIST);
  }
}

bool OutputFile::commit_unless_taken(Durable durable) {
  return commit_by(durable, [this] { return rename_unless_taken(temporary_, path_); });
}

bool OutputFile::commit_over(const ReplacementLock& lock, Durable durable) {
  if (lock.found_nothing()) return commit_unless_taken(durable);
  return commit_by(durable, [&] {
    if (!lock.is_current()) return false;
    rename_over(temporary_, path_);
    return true;
  });
}

bool OutputFile::commit_by(Durable durable, const std::function<bool()>& rename) {
  if (durable == Durable::now) require_written(fsync(descriptor()) == 0, path_);
  require_clean_close(descriptor(), path_);
  if (!rename()) return false;
  temporary_.clear();
  if (durable == Durable::now) sync_folder_of(path_);
  return true;
}

void OutputFile::withdraw() {
  if (temporary_.empty()) unlink(path_.c_str());
}

std::string through_links(const std::string& path) {
  std::error_code failure;
  if (!std::filesystem::is_symlink(path, failure)) return path;
  const std::filesystem::path target = std::filesystem::canonical(path, failure);
  return failure ? path : target.native();
}

std::optional<int> output_descriptor(const std::string& path) {
  return path == "-" ? STDOUT_FILENO : descriptor_named(path);
}

void require_writable(const std::string& path) {
  if (output_descriptor(path) || is_stream(path)) return;
  if (is_folder(path)) throw FileError::from_errno("write", path, EISDIR);
  require_written(access(folder_of(through_links(path)).c_str(), W_OK | X_OK) == 0, path);
}

void write_named_output(const std::string& path, Leftovers leftovers,
                        const std::function<void(const Emit&)>& produce) {
  const auto write_to = [&produce](int descriptor, const std::string& name) {
    produce([&](std::string_view bytes) { write_all(descriptor, bytes, name); });
    require_clean_close(descriptor, name);
  };
  if (const std::optional<int> descriptor = output_descriptor(path)) {
    write_to(*descriptor, path == "-" ? "standard output" : path);
  } else if (is_stream(path)) {
    write_to(Descriptor::open(path, O_WRONLY, "write").get(), path);
  } else {
    const std::string target = through_links(path);
    if (leftovers == Leftovers::remove) remove_abandoned_in(folder_of(target));
    OutputFile file(target);
    produce([&file](std::string_view bytes) { file.write(bytes); });
    file.commit(Durable::now);
  }
}

}  // namespace falcongpu
