// Worker threads that stop together.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"

namespace falcongpu {

// The processors that this process may use.
unsigned available_threads();

// Cancels one job. Copies share their state.
class StopSource {
 public:
  // One that is also stopped whenever this one is.
  [[nodiscard]] StopSource child() const;

  // Any thread may call this, and so may a signal handler.
  void request_stop() const { state_->stopped = true; }
  [[nodiscard]] bool stop_requested() const;

 private:
  struct State {
    std::atomic<bool> stopped{false};
    std::shared_ptr<const State> parent;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// While it lives, this thread's checkpoints obey `stop`, and so do those of the threads that it starts.
class StopScope {
 public:
  explicit StopScope(StopSource stop);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  static StopSource current();

 private:
  StopSource stop_;
  const StopSource* outer_;
};

// Throws if this thread's job was cancelled, or another worker of its team failed.
void checkpoint();

enum class Start : u8 { now, when_awaited };

// Every thread starts here. Where none can be had, the work is done by whoever awaits it.
template <class Work>
auto start_task(Work work, Start start = Start::now) {
  const auto policy =
      start == Start::now ? std::launch::async | std::launch::deferred : std::launch::deferred;
  return std::async(policy, [stop = StopScope::current(), task = std::move(work)] {
    const StopScope scope(stop);
    return task();
  });
}

template <class Future>
bool has_thread(const Future& task) {
  return task.wait_for(std::chrono::seconds(0)) != std::future_status::deferred;
}

enum class Turnout : u8 { any, all };

// Runs work(0) to work(count - 1) at once, waits for all, and rethrows the first failure. Unless all are
// wanted, it does without those whose threads cannot start.
void run_team(unsigned count, const std::function<void(unsigned)>& work, Turnout turnout = Turnout::any);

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
