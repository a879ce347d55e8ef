// Writes many small files, and gets them to disk together at the end.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/files/output.hpp"

namespace falcongpu {

// Any thread may call all but finish().
class SmallFileWriter {
 public:
  // `later` syncs whole file systems, which also waits for other programs' writes.
  SmallFileWriter(Durable durable, const std::string& first_path);
  static Durable best_for(std::size_t files) { return files <= 16 ? Durable::now : Durable::later; }

  void write(const std::string& path, std::string_view bytes);
  // These two write nothing, and give false, if another run got there first.
  [[nodiscard]] bool create(const std::string& path, std::string_view bytes);
  [[nodiscard]] bool replace(const std::string& path, std::string_view bytes, const ReplacementLock& lock);
  // For a file that is right as it is, but which a killed run may have left in the cache.
  void keep(const std::string& path);

  void finish();

 private:
  struct FolderState {
    std::string lock_domain;
    Durable durable = Durable::now;
    std::atomic<bool> will_be_synced{false};
  };

  bool put(const std::string& path, std::string_view bytes,
           const std::function<bool(OutputFile&, Durable)>& commit);
  FolderState& state_of_folder_of(const std::string& path);
  void sync_later(const std::string& path, FolderState& folder);

  Durable durable_;
  std::mutex mutex_;
  std::unordered_map<std::string, FolderState> folders_;
  std::map<dev_t, std::string> file_systems_;  // a file in each
  Descriptor first_folder_;  // open from the start, so that it hears of every failed write since
};

}  // namespace falcongpu
