#include "core/base/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/limits.hpp"

namespace falcongpu {
namespace {

std::atomic<bool> interrupted{false};
thread_local const std::atomic<bool>* team_failed = nullptr;

unsigned allowed_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return static_cast<unsigned>(CPU_COUNT(&allowed));
  return std::max(std::thread::hardware_concurrency(), 1U);
}

// Threads started until one failed would leave no addresses for their work, so their stacks get a quarter.
unsigned fitting_address_space(unsigned threads) {
  const std::optional<u64> limit = threads > 1 ? address_space_limit() : std::nullopt;
  pthread_attr_t defaults;
  if (!limit || pthread_attr_init(&defaults) != 0) return threads;
  std::size_t stack = 1;
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  return static_cast<unsigned>(std::min<u64>(threads, 1 + *limit / 4 / stack));
}

enum class Turnout : u8 { any, all };

void run_members(unsigned count, Turnout turnout, const std::function<void(unsigned)>& work) {
  std::atomic<bool> failed{false};
  std::exception_ptr first_failure;
  const auto note_failure = [&] {
    if (!failed.exchange(true)) first_failure = std::current_exception();
  };
  const auto member = [&](unsigned index) {
    const StackWipe wipe;  // the C library keeps a finished thread's stack
    const std::atomic<bool>* const outer = std::exchange(team_failed, &failed);
    try {
      work(index);
    } catch (...) {
      note_failure();
    }
    team_failed = outer;
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (unsigned index = 1; index < count; ++index) {
        try {
          threads.emplace_back(member, index);
        } catch (const std::system_error& error) {
          if (turnout == Turnout::any) break;
          throw Error(concat("cannot start ", count, " threads: ", error.what()), "lower --threads");
        }
      }
    } catch (...) {
      note_failure();
    }
    if (!failed) member(0);
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace

unsigned available_threads() { return machine_limits().threads_within(allowed_processors()); }

void request_interrupt() { interrupted = true; }

bool interrupt_requested() { return interrupted; }

void checkpoint() {
  if (interrupted) throw Error("interrupted", "every file written is whole; run the command again to finish");
  if (team_failed != nullptr && *team_failed) throw Error("stopped by an earlier failure");
}

void run_team(unsigned count, const std::function<void(unsigned)>& work) {
  run_members(fitting_address_space(count), Turnout::any, work);
}

void run_whole_team(unsigned count, const std::function<void(unsigned)>& work) {
  run_members(count, Turnout::all, work);
}

void parallel_for(std::size_t items, unsigned threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  run_team(static_cast<unsigned>(std::min<std::size_t>(threads, items)), [&](unsigned /*index*/) {
    for (std::size_t item = next++; item < items; item = next++) {
      checkpoint();
      work(item);
    }
  });
}

}  // namespace falcongpu
