#include "cli/process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <exception>

#include "cli/signals.hpp"
#include "core/base/limits.hpp"
#include "core/jobs/report.hpp"

namespace falcongpu::cli {
namespace {

// Were one closed, a file opened later would take its number, and get the messages meant for it.
void occupy_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDONLY);
  }
}

// By default each thread's heap grows a page at a time, under a lock that stops every other thread's faults.
void grow_heaps_in_large_steps() {
#if defined(M_TOP_PAD)
  mallopt(M_TOP_PAD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);  // which no longer adapts by itself
#endif
}

// Each thread's heap reserves 64 MiB of addresses. Under ulimit -v they get a quarter, and threads share
// them.
void fit_heaps_in_address_space() {
#if defined(M_ARENA_MAX)
  if (const std::optional<u64> limit = address_space_limit())
    mallopt(M_ARENA_MAX, static_cast<int>(std::clamp<u64>(*limit / 4 / (64 << 20), 1, 1024)));
#endif
}

// The JSON library allocates in its destructors, from which no exception can leave.
void report_lack_of_memory_anywhere() {
  static const std::terminate_handler otherwise = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      constexpr std::string_view kMessage = "falcongpu: error: out of memory\n";
      std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
      _exit(static_cast<int>(Exit::unfinished));
    } catch (...) {
      // A defect, which should look like one.
    }
    otherwise();
  });
}

}  // namespace

void prepare_process() {
  occupy_standard_descriptors();
  handle_signals();
  grow_heaps_in_large_steps();
  fit_heaps_in_address_space();
  report_lack_of_memory_anywhere();
}

void ask_for_gpu_queues(Pace pace) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(gpu_queues_for(pace)).c_str(), 0);
}

}  // namespace falcongpu::cli
