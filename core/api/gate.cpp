#include "core/api/gate.hpp"

#include <openssl/rand.h>
#include <pthread.h>

#include <cstdlib>
#include <utility>

namespace falcongpu::api {
namespace {

struct Gate {
  std::mutex mutex;
  std::condition_variable changed;
  u64 passes = 0;
  unsigned forks_waiting = 0;
  bool exiting = false;
  bool must_reseed = false;
  std::atomic<u64> forks_made{0};
  std::atomic<u64> generation{0};
  std::atomic<void (*)()> release{nullptr};
  StopSource stop;
};

Gate& gate();

// The mutex stays locked across the fork.
void before_fork() {
  std::unique_lock lock(gate().mutex);
  ++gate().forks_waiting;
  gate().changed.wait(lock, [] { return gate().passes == 0; });
  lock.release();
}

void after_fork_in_parent() {
  const std::lock_guard lock(gate().mutex, std::adopt_lock);
  --gate().forks_waiting;
  ++gate().forks_made;
  gate().changed.notify_all();
}

void after_fork_in_child() {
  const std::lock_guard lock(gate().mutex, std::adopt_lock);
  std::construct_at(&gate().changed);  // its waiters stayed with the parent
  gate().forks_waiting = 0;
  gate().must_reseed = true;
  ++gate().generation;
}

// It is never destroyed, since other threads may call while the process exits.
Gate& gate() {
  static Gate* const only = [] {
    auto made = std::make_unique<Gate>();
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) throw std::bad_alloc();
    return made.release();
  }();
  return *only;
}

// The wait has a limit, since exit() may come from a signal handler that has interrupted a call.
void at_exit() {
  std::unique_lock lock(gate().mutex);
  if (std::exchange(gate().exiting, true)) return;
  gate().stop.request_stop();
  if (!gate().changed.wait_for(lock, std::chrono::seconds(5), [] { return gate().passes == 0; })) return;
  lock.unlock();
  gate().release.load()();
}

}  // namespace

Pass::Pass() {
  std::unique_lock lock(gate().mutex);
  gate().changed.wait(lock, [] { return gate().forks_waiting == 0; });
  if (gate().exiting) throw Error(Code::interrupted, "the process is exiting");
  // OpenSSL notices a fork by the process's number, which a grandchild or another namespace may repeat.
  if (gate().must_reseed && RAND_poll() != 1)
    throw Error(Code::openssl_failed, "OpenSSL could not supply random numbers");
  gate().must_reseed = false;
  ++gate().passes;
}

Pass::Pass(AtOnce /*tag*/) {
  const std::lock_guard lock(gate().mutex);
  ++gate().passes;
}

Pass::~Pass() {
  const std::lock_guard lock(gate().mutex);
  if (--gate().passes == 0) gate().changed.notify_all();
}

StopSource process_stop() { return gate().stop; }

void release_at_exit(void (*release)()) {
  gate().release = release;
  if (std::atexit(at_exit) != 0) throw std::bad_alloc();
}

u64 forks_made() { return gate().forks_made; }
u64 generation() { return gate().generation; }

}  // namespace falcongpu::api
