// Files that appear whole or not at all.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "core/files/lock.hpp"
#include "core/files/temporary.hpp"

namespace falcongpu {

enum class Durable : u8 { now, later };
enum class Leftovers : u8 { remove, keep };  // of killed runs, in the same folder
enum class Existing : u8 { replace, refuse };

// Written under a temporary name beside `path`, then renamed, so a link at `path` is never written through.
// A lock on the temporary file tells other runs that it is live.
class OutputFile {
 public:
  // Whoever writes many files in a folder can spare it looking up the lock domain.
  explicit OutputFile(std::string path, mode_t mode = 0666, std::string_view lock_domain = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] int descriptor() const { return file_.descriptor().get(); }
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }
  // Those of the file that it will replace. The owner stays ours where we may not give it away.
  void take_owner_and_mode_of(const struct stat& old);
  void write(std::string_view bytes);
  void commit(Durable durable, Existing existing = Existing::replace);
  // These two give false, and change nothing, if another run got there first.
  [[nodiscard]] bool commit_unless_taken(Durable durable);
  [[nodiscard]] bool commit_over(const ReplacementLock& lock, Durable durable);
  // Removes the file again, if it got as far as its name.
  void withdraw();

 private:
  bool commit_by(Durable durable, const std::function<bool()>& rename);

  std::string path_;
  std::string temporary_;
  LockedFile file_;
  u64 written_ = 0;
  u64 sent_to_disk_ = 0;
};

// Where output to a path that the user named should go: a link there is followed.
std::string through_links(const std::string& path);

// Where "-" or a path such as /dev/stderr points. What is behind it may be a log, and must not be replaced.
std::optional<int> output_descriptor(const std::string& path);

// Throws unless a file could be put at `path`. For failing before the work, not after it.
void require_writable(const std::string& path);

// To what an option names: "-" for standard output, a pipe or device as it is, or a file, whole.
using Emit = std::function<void(std::string_view)>;
void write_named_output(const std::string& path, Leftovers leftovers,
                        const std::function<void(const Emit&)>& produce);

// Throws errno's FileError unless the call succeeded.
void require_written(bool succeeded, const std::string& path);

// A network file system may report a failed write only when the file is closed. This asks as closing does.
void require_clean_close(int descriptor, const std::string& path);

// Gets what was added to or removed from the path's folder to disk.
void sync_folder_of(const std::string& path);

}  // namespace falcongpu
