#include "core/files/small_files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/error.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

Descriptor open_to_sync(const std::string& path) {
  return Descriptor::open(path, O_RDONLY | O_NONBLOCK, "write");
}

// These pass the sync of a file on to their server, but not that of the whole file system.
bool needs_each_file_synced(const std::string& folder) {
  struct statfs status {};
  if (statfs(folder.c_str(), &status) != 0) return false;
  const auto type = static_cast<u32>(status.f_type);
  return type == FUSE_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

}  // namespace

SmallFileWriter::SmallFileWriter(Durable durable, const std::string& first_path)
    : durable_(durable),
      first_folder_(open(folder_of(first_path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

void SmallFileWriter::write(const std::string& path, std::string_view bytes) {
  put(path, bytes, [](OutputFile& file, Durable durable) {
    file.commit(durable);
    return true;
  });
}

bool SmallFileWriter::create(const std::string& path, std::string_view bytes) {
  return put(path, bytes, &OutputFile::commit_unless_taken);
}

bool SmallFileWriter::replace(const std::string& path, std::string_view bytes, const ReplacementLock& lock) {
  return put(path, bytes,
             [&lock](OutputFile& file, Durable durable) { return file.commit_over(lock, durable); });
}

bool SmallFileWriter::put(const std::string& path, std::string_view bytes,
                          const std::function<bool(OutputFile&, Durable)>& commit) {
  FolderState& folder = state_of_folder_of(path);
  const auto attempt = [&] {
    OutputFile file(path, 0666, folder.lock_domain);
    file.write(bytes);
    return commit(file, folder.durable);
  };
  bool written = false;
  try {
    written = attempt();
  } catch (const FileError& error) {
    if (!error.absent()) throw;
    written = attempt();  // another shard took the temporary file for abandoned, just before it was locked
  }
  if (written && folder.durable == Durable::later) sync_later(path, folder);
  return written;
}

void SmallFileWriter::keep(const std::string& path) {
  FolderState& folder = state_of_folder_of(path);
  if (folder.durable == Durable::later) return sync_later(path, folder);
  require_written(fsync(open_to_sync(path).get()) == 0 || errno == EINVAL, path);
  sync_folder_of(path);
}

SmallFileWriter::FolderState& SmallFileWriter::state_of_folder_of(const std::string& path) {
  std::string folder = folder_of(path);
  const std::lock_guard lock(mutex_);
  if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
  std::string lock_domain = lock_domain_of(folder);
  const Durable durable = needs_each_file_synced(folder) ? Durable::now : durable_;
  FolderState& state = folders_[std::move(folder)];
  state.lock_domain = std::move(lock_domain);
  state.durable = durable;
  return state;
}

void SmallFileWriter::sync_later(const std::string& path, FolderState& folder) {
  if (folder.will_be_synced) return;
  struct stat status {};
  require_written(stat(path.c_str(), &status) == 0, path);
  const std::lock_guard lock(mutex_);
  file_systems_.try_emplace(status.st_dev, path);
  folder.will_be_synced = true;
}

void SmallFileWriter::finish() {
  struct stat first {};
  const bool first_is_open = first_folder_.is_open() && fstat(first_folder_.get(), &first) == 0;
  for (const auto& [device, path] : file_systems_) {
    const bool is_first = first_is_open && device == first.st_dev;
    const Descriptor other = is_first ? Descriptor() : open_to_sync(path);
    require_written(syncfs((is_first ? first_folder_ : other).get()) == 0, folder_of(path));
  }
}

}  // namespace falcongpu
