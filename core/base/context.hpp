// What belongs to one job, and not to the process.
#pragma once

#include <set>

#include "core/base/lane_hasher.hpp"
#include "core/base/threads.hpp"

namespace falcongpu {

// Written by the workers, read by whoever draws the bar.
class Progress {
 public:
  // A total is 0 if it is unknown. The label must be a literal.
  void begin(const char* label, u64 total, u64 total_bytes = 0) {
    done_ = 0;
    bytes_done_ = 0;
    total_ = total;
    total_bytes_ = total_bytes;
    label_ = label;
  }
  void advance(u64 items = 1) { done_.fetch_add(items, std::memory_order_relaxed); }
  void advance_bytes(u64 bytes) { bytes_done_.fetch_add(bytes, std::memory_order_relaxed); }

  [[nodiscard]] const char* label() const { return label_; }
  [[nodiscard]] u64 total() const { return total_; }
  [[nodiscard]] u64 done() const { return done_; }
  [[nodiscard]] u64 total_bytes() const { return total_bytes_; }
  [[nodiscard]] u64 bytes_done() const { return bytes_done_; }

 private:
  std::atomic<const char*> label_{nullptr};
  std::atomic<u64> total_{0};
  std::atomic<u64> done_{0};
  std::atomic<u64> total_bytes_{0};
  std::atomic<u64> bytes_done_{0};
};

// What a job's readers know of each other.
struct Crew {
  // Counts one thread as busy while it lives.
  class Seat {
   public:
    explicit Seat(Crew& crew) : crew_(crew) { ++crew_.busy; }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { --crew_.busy; }

   private:
    Crew& crew_;
  };

  std::atomic<unsigned> busy{0};
  std::atomic<u64> share_of_bytes{UINT64_MAX};  // one thread's, if the files were measured
  std::mutex all_hands;                         // held by whoever has all the threads on one file
};

class Warnings {
 public:
  // Any thread may call this.
  void add(Explanation warning) {
    const std::lock_guard lock(mutex_);
    all_.push_back(std::move(warning));
  }
  // Something that is worth knowing, but that needs nothing done.
  void note(std::string text) {
    const std::lock_guard lock(mutex_);
    notes_.insert(std::move(text));
  }
  [[nodiscard]] const std::vector<Explanation>& all() const { return all_; }
  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  std::mutex mutex_;
  std::vector<Explanation> all_;
  std::set<std::string> notes_;
};

struct Context {
  unsigned threads;
  Progress& progress;
  Warnings& warnings;
  StopSource stop = {};
  // Lets workers call stop_sharing_descriptors(). That keeps whatever the process had open alive until they
  // end, so only a program that runs one job should ask for it.
  bool private_descriptors = false;
  std::shared_ptr<Crew> crew = std::make_shared<Crew>();
  Sha256Routine sha256_lanes = nullptr;
};

}  // namespace falcongpu
