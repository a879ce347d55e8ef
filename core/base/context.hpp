// What belongs to one job, and not to the process.
#pragma once

#include "core/base/threads.hpp"

namespace falcongpu {

// Written by the workers, read by whoever draws the bar.
class Progress {
 public:
  // An item is this many steps, so that a large file can show how far it is.
  static constexpr u64 kSteps = 1024;

  // `total` is 0 if it is unknown. The label must be a literal.
  void begin(const char* label, u64 total) {
    steps_ = 0;
    total_ = total;
    label_ = label;
  }
  void advance(u64 items = 1) { steps_.fetch_add(items * kSteps, std::memory_order_relaxed); }
  void advance_within_item(i64 steps) {
    steps_.fetch_add(static_cast<u64>(steps), std::memory_order_relaxed);
  }

  [[nodiscard]] const char* label() const { return label_; }
  [[nodiscard]] u64 total() const { return total_; }
  [[nodiscard]] double done() const { return static_cast<double>(steps_) / kSteps; }

 private:
  std::atomic<const char*> label_{nullptr};
  std::atomic<u64> total_{0};
  std::atomic<u64> steps_{0};
};

class Warnings {
 public:
  // Any thread may call this.
  void add(Explanation warning) {
    const std::lock_guard lock(mutex_);
    all_.push_back(std::move(warning));
  }
  [[nodiscard]] const std::vector<Explanation>& all() const { return all_; }

 private:
  std::mutex mutex_;
  std::vector<Explanation> all_;
};

struct Context {
  unsigned threads;
  Progress& progress;
  Warnings& warnings;
  StopSource stop = {};
  // Lets workers call stop_sharing_descriptors(). That keeps whatever the process had open alive until they
  // end, so only a program that runs one job should ask for it.
  bool private_descriptors = false;
};

}  // namespace falcongpu
