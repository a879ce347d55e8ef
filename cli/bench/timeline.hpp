// Rounds cut from one unbroken run, so that none of them pays for filling and draining the pipeline.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

class Timeline {
 public:
  // A thread is warm after `warm_batches`.
  Timeline(const BenchCase& settled, u32 warm_batches, const BenchWatcher& watcher)
      : case_(settled), warm_batches_(warm_batches), cold_threads_(settled.threads), watcher_(watcher) {}

  // Each thread calls this after each batch, with how many it has done, and goes on while it is true.
  bool note_batch(u64 done) {
    const std::lock_guard lock(mutex_);
    if (ended_) return false;
    if (done == warm_batches_) --cold_threads_;
    const double now = clock_.seconds();
    if (cold_threads_ != 0 || now < case_.seconds / kBenchRounds) return true;
    if (moments_.empty()) watcher_.begin();
    moments_.push_back(now);
    ended_ = now - moments_.front() >= case_.seconds && batches_in_a_round() != 0;
    if (ended_) watcher_.end();
    return !ended_;
  }

  [[nodiscard]] std::vector<double> rates() const {
    const std::size_t batches = batches_in_a_round();
    std::vector<double> rates;
    for (std::size_t first = 0; rates.size() < kBenchRounds; first += batches)
      rates.push_back(static_cast<double>(batches * case_.batch) /
                      (moments_.at(first + batches) - moments_[first]));
    return rates;
  }

 private:
  // The same number for each thread, since threads tend to finish their batches together.
  [[nodiscard]] std::size_t batches_in_a_round() const {
    return (moments_.size() - 1) / kBenchRounds / case_.threads * case_.threads;
  }

  const BenchCase& case_;
  u32 warm_batches_;
  unsigned cold_threads_;
  const BenchWatcher& watcher_;
  Stopwatch clock_;
  std::mutex mutex_;
  std::vector<double> moments_;
  bool ended_ = false;
};

}  // namespace falcongpu
