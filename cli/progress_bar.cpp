#include "cli/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "cli/console.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

std::string describe(const char* label, double done, u64 total, double seconds) {
  const std::string count = with_commas(static_cast<u64>(done));
  if (total == 0) return concat(label, " ", count);
  constexpr std::size_t kWidth = 16;
  const double fraction = std::min(done / static_cast<double>(total), 1.0);
  const auto filled = static_cast<std::size_t>(fraction * kWidth);
  std::string text = concat(label, " [", std::string(filled, '#'), std::string(kWidth - filled, '-'), "] ",
                            count, "/", with_commas(total));
  if (done == 0) return text;
  const double rate = done / seconds;
  return concat(text, "  ", rate < 10 ? fixed_text(rate, 2) : with_commas(static_cast<u64>(rate)), "/s  ",
                duration_text(seconds * (1 - fraction) / fraction), " left");
}

void paint(const std::stop_token& stop, const Progress& progress) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const char* label = nullptr;
  Stopwatch phase;
  bool drawn = false;
  for (Stopwatch tick;
       !sleeper.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); });
       tick = {}) {
    if (progress.label() == nullptr) continue;
    if (progress.label() != label) phase = tick;
    label = progress.label();
    print_diagnostic(concat(
        kClearLine,
        describe(label, progress.done(), progress.total(), phase.seconds()).substr(0, terminal_width() - 1)));
    drawn = true;
  }
  if (drawn) print_diagnostic(kClearLine);
}

}  // namespace

ProgressBar::ProgressBar(const Progress& progress, bool wanted) {
  try {
    if (wanted && is_interactive(STDERR_FILENO)) painter_ = std::jthread(paint, std::cref(progress));
  } catch (const std::system_error&) {
    // No thread can start, and the job does without a bar.
  }
}

}  // namespace falcongpu::cli
