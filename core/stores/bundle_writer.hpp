// Writes a bundle in the order of names while threads finish its files in any order.
#pragma once

#include <map>

#include "core/base/threads.hpp"
#include "core/stores/backlog.hpp"
#include "core/stores/store.hpp"

namespace falcongpu {

// A large bundle has a thread to itself: a worker that wrote would hold up its own batches, and so the order.
class BundleWriter {
 public:
  // `hashes` has one entry for each key. It keeps room for twice the lines that the back end may hold.
  BundleWriter(const std::string& path, const std::vector<HashKind>& hashes, std::size_t files,
               std::size_t lines_under_way);
  BundleWriter(const BundleWriter&) = delete;
  BundleWriter& operator=(const BundleWriter&) = delete;
  ~BundleWriter() { no_more_files_ = true; }

  // Memory stays bounded because file `index` may start only when this holds.
  [[nodiscard]] bool has_room_for(std::size_t index) const {
    return index < passed_ + waiting_.size() || is_aside_[index];
  }
  // Lets that file come early or late. Until it does, those after it wait on disk. Call this before its put.
  void set_aside(std::size_t index) { is_aside_[index] = true; }
  // The caller must have handed in all of its earlier files. Throws if writing has failed.
  void wait_for_room(std::size_t index);

  // Once for every file, from any thread: other keys' lines, and a line and a statement for each of ours.
  void put(std::size_t index, std::string_view others, std::span<const Draft::Signature> ours,
           std::span<const Bytes> statements);

  // After the last put: the digest for each key's seal, then the rest of the text.
  std::vector<Digest> seal_digests();
  void append(std::string_view text);
  // False if another run has put a bundle there meanwhile.
  [[nodiscard]] bool commit(const ReplacementLock& lock);

 private:
  // Its buffer is used again: freeing on one thread what another allocated makes them all wait.
  struct alignas(64) Place {
    std::atomic<bool> ready{false};
    std::string record;  // the size of the statements, each statement after its own size, then the lines
  };

  void write_places();
  void write_ready_places(Backlog* backlog);
  bool pass_aside(std::size_t index, Backlog* backlog);
  bool write_aside(std::size_t index);
  void catch_up(Backlog& backlog);
  void write(std::string_view record);

  std::string path_;
  OutputFile file_;
  std::vector<Hasher> seals_;
  std::vector<Place> waiting_;
  std::vector<std::atomic<bool>> is_aside_;
  std::mutex aside_mutex_;
  std::map<std::size_t, std::string> aside_;  // their records
  std::atomic<bool> no_more_files_{false};
  alignas(64) std::atomic<std::size_t> passed_{0};  // how many files have left `waiting_`
  alignas(64) std::string buffer_;
  std::string full_buffer_;
  std::mutex stand_in_;         // held by a worker that writes because no thread could start for that
  std::future<void> flushing_;  // the system takes one buffer while the other fills
  std::shared_future<void> writing_;
};

}  // namespace falcongpu
