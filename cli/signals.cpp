#include "cli/signals.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "core/base/text.hpp"
#include "core/files/descriptor.hpp"

namespace falcongpu::cli {
namespace {

constexpr std::array kInterrupts = {SIGINT, SIGTERM, SIGHUP};
const StopSource& on_signal = *new StopSource;  // never freed, since a signal may come during exit

// Without SA_RESTART, so that a blocked call returns. A signal that is ignored, as under nohup, stays so.
void handle_interrupts(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  for (const int number : kInterrupts) {
    struct sigaction before {};
    if (sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(number, &action, nullptr);
  }
}

// The system gives a signal to one thread, but any may be blocked. Safe in a signal handler.
void signal_every_thread(int number) {
  const Descriptor threads(open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 1024> entries{};
  for (ssize_t size = 0; (size = getdents64(threads.get(), entries.data(), entries.size())) > 0;) {
    for (const char* at = entries.data(); at < entries.data() + size;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(at);
      if (const auto id = parse_number(entry->d_name)) tgkill(getpid(), static_cast<pid_t>(*id), number);
      at += entry->d_reclen;
    }
  }
}

void on_overdue(int number, siginfo_t* origin, void* /*context*/) {
  if (origin->si_code == SI_TKILL) return;  // passed on by another thread, only to wake this one
  const int saved = errno;
  handle_interrupts(SIG_DFL);
  signal_every_thread(number);
  errno = saved;
}

// The workers stop between files, and for a second more interrupts change nothing: timeout(1) sends two. From
// then on, one ends the process at once, and a timer keeps breaking into whatever is blocked.
void on_interrupt(int /*number*/) {
  if (on_signal.stop_requested()) return;
  on_signal.request_stop();
  struct sigaction action {};
  action.sa_sigaction = on_overdue;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGALRM, &action, nullptr);
  const itimerval timer = {.it_interval = {0, 20'000}, .it_value = {1, 0}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

const StopSource& interrupts() { return on_signal; }

void handle_signals() {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &alarm, nullptr);
  handle_interrupts(on_interrupt);
  for (const int number : {SIGPIPE, SIGXFSZ})
    std::signal(number, SIG_IGN);  // they come back as failed writes
}

}  // namespace falcongpu::cli
