// Worker threads that stop together.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "core/base/error.hpp"

namespace falcongpu {

// The processors that this process may use.
unsigned available_threads();

// Safe in a signal handler. Every worker stops at its next checkpoint.
void request_interrupt();
bool interrupt_requested();

// Throws if the user interrupted the run, or another worker of this thread's team failed.
void checkpoint();

// Runs work(0) to work(count - 1) at once, waits for all, and rethrows the first failure.
void run_team(unsigned count, const std::function<void(unsigned)>& work);

// Runs work(i) for each i below `items`, on up to `threads` threads.
void parallel_for(std::size_t items, unsigned threads, const std::function<void(std::size_t)>& work);

// The places below `items` that pass a quick test, in order. A million of them lie in other cores' caches,
// which one thread would wait on for a tenth of a second.
template <class Test>
std::vector<std::size_t> places_where(std::size_t items, unsigned threads, Test test) {
  constexpr std::size_t kStretch = 1 << 13;
  std::vector<std::vector<std::size_t>> found((items + kStretch - 1) / kStretch);
  parallel_for(found.size(), threads, [&](std::size_t part) {
    for (std::size_t place = part * kStretch; place < std::min((part + 1) * kStretch, items); ++place) {
      if (test(place)) found[part].push_back(place);
    }
  });
  std::vector<std::size_t> all;
  for (const std::vector<std::size_t>& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

// condition.wait(lock, ready), with checkpoints.
template <class Ready>
void wait_until(std::condition_variable& condition, std::unique_lock<std::mutex>& lock, Ready ready) {
  while (!condition.wait_for(lock, std::chrono::milliseconds(50), ready)) checkpoint();
}

// Tells other threads that a scope has ended, in whatever way.
class RaiseAtEnd {
 public:
  explicit RaiseAtEnd(std::atomic<bool>& flag) : flag_(flag) {}
  RaiseAtEnd(const RaiseAtEnd&) = delete;
  RaiseAtEnd& operator=(const RaiseAtEnd&) = delete;
  ~RaiseAtEnd() { flag_ = true; }

 private:
  std::atomic<bool>& flag_;
};

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace falcongpu
