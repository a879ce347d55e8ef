// Keeps fork() and exit() apart from the library's work. A child must inherit no lock that is held, ours or
// OpenSSL's, and nothing may still be running when OpenSSL and CUDA shut down.
#pragma once

#include <memory>
#include <mutex>

#include "core/base/threads.hpp"

namespace falcongpu::api {

// Work that fork() and exit() wait for. It waits for a fork that is under way, and throws after exit().
class Pass {
 public:
  Pass();
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass();

  // For a thread that carries on the work of a call. The caller has a pass, so this one need not wait.
  static std::unique_ptr<Pass> extend() { return std::unique_ptr<Pass>(new Pass(AtOnce{})); }

 private:
  struct AtOnce {};
  explicit Pass(AtOnce /*tag*/);
};

// Stopped by exit().
StopSource process_stop();

// Exit handlers run from the last to the first, so this is called after each library has set up its own.
// At exit, `release` runs once the work has stopped.
void release_at_exit(void (*release)());

// How many times this process has forked, and how many forks lie between it and the first caller.
u64 forks_made();
u64 generation();

// What a child cannot use or even destroy, because it has threads or a GPU. Each process makes its own.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() { abandon_parents(); }

  template <class... Arguments>
  std::shared_ptr<T> get(const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    abandon_parents();
    if (!value_) value_ = std::make_unique<std::shared_ptr<T>>(std::make_shared<T>(arguments...));
    return *value_;
  }

 private:
  void abandon_parents() {
    if (generation_ != generation()) std::ignore = value_.release();
    generation_ = generation();
  }

  std::mutex mutex_;
  u64 generation_ = generation();
  std::unique_ptr<std::shared_ptr<T>> value_;
};

}  // namespace falcongpu::api
