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

// A file takes about as long as this many of its bytes.
constexpr double kBytesForAnItem = 32 << 10;

std::string describe(const char* label, const Progress& progress, double seconds) {
  constexpr std::size_t kWidth = 16;
  const u64 total = progress.total();
  const u64 total_bytes = progress.total_bytes();
  const u64 done = total == 0 ? progress.done() : std::min(progress.done(), total);
  const u64 bytes = total_bytes == 0 ? progress.bytes_done() : std::min(progress.bytes_done(), total_bytes);
  if (total == 0) return concat(label, " ", with_commas(done));
  const auto work = [&](u64 items, u64 their_bytes) {
    return static_cast<double>(items) * kBytesForAnItem +
           static_cast<double>(total_bytes == 0 ? 0 : their_bytes);
  };
  const double fraction = work(done, bytes) / work(total, total_bytes);
  const auto filled = static_cast<std::size_t>(fraction * kWidth);
  std::string text = concat(label, " [", std::string(filled, '#'), std::string(kWidth - filled, '-'), "] ",
                            with_commas(done), "/", with_commas(total));
  if (bytes != 0) {
    text += concat("  ", size_text(static_cast<double>(bytes)),
                   total_bytes == 0 ? "" : "/" + size_text(static_cast<double>(total_bytes)), "  ",
                   size_text(static_cast<double>(bytes) / seconds), "/s");
  } else if (done != 0) {
    text += concat("  ", with_commas(static_cast<u64>(static_cast<double>(done) / seconds)), "/s");
  }
  return fraction == 0 ? text
                       : concat(text, "  ", duration_text(seconds * (1 - fraction) / fraction), " left");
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
    print_diagnostic(
        concat(kClearLine, describe(label, progress, phase.seconds()).substr(0, terminal_width() - 1)));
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
