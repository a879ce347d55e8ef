#include "cli/run.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/progress_bar.hpp"
#include "cli/signals.hpp"
#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/sources/report_place.hpp"

namespace falcongpu::cli {
namespace {

constexpr std::size_t kMostFailuresShown = 100;
constexpr std::size_t kMostWarningsShown = 10;

std::string_view name_of(Intent intent) { return intent == Intent::sign ? "sign" : "verify"; }

void write_report(const Report& report, const Tally& tally, const std::string& path, std::string_view command,
                  double seconds) {
  // To verify, they are files like any other.
  write_named_output(path, command == "sign" ? Leftovers::remove : Leftovers::keep,
                     [&](const Emit& emit) { report.write_json(command, seconds, tally, emit); });
}

void mention_rest(std::size_t all, std::size_t shown, std::string_view what) {
  if (all > shown)
    print_diagnostic(concat("falcongpu: and ", counted(all - shown, what), "; --report lists them all\n"));
}

}  // namespace

void report_usage_error(const std::vector<std::string>& arguments, const Explanation& why) {
  constexpr std::string_view kJoined = "--report=";
  if (arguments.empty() || (arguments.front() != "sign" && arguments.front() != "verify")) return;
  std::string path;
  for (std::size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
    if (arguments[i - 1] == "--report") path = arguments[i];
    if (arguments[i].starts_with(kJoined)) path = arguments[i].substr(kJoined.size());
  }
  if (path.empty() || (path.size() > 1 && path.front() == '-') || !is_free_for_report(path)) return;
  Report report;
  report.errors.push_back({Exit::unfinished, why});
  write_report(report, report.tally(), path, arguments.front(), 0);
}

Exit Run::carry_out(const std::function<void()>& work) {
  const Stopwatch stopwatch;
  guard_.check_before_work();
  try {
    work();
  } catch (const std::exception&) {
    report_.errors.push_back({Exit::unfinished, explain_current_exception()});
    if (report_.errors.back().why.code == Code::report_in_the_way) throw;
  }
  const double seconds = stopwatch.seconds();
  const Tally tally = report_.tally();
  const auto noting_failure = [this](const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const std::exception&) {
      report_.errors.push_back({Exit::unfinished, explain_current_exception()});
      return false;
    }
  };
  const auto report = [&] {
    guard_.check_before_writing(report_);
    if (!scope_.report.empty()) write_report(report_, tally, scope_.report, name_of(intent_), seconds);
  };
  noting_failure(report);
  const auto tell = [&] {
    if (report_.exit(tally) != Exit::good) print_failures();
    print_problems();
    if (!options_.quiet) print_summary(tally, seconds);
  };
  if (!noting_failure(tell)) {
    if (!output_descriptor(scope_.report)) noting_failure(report);  // so that it agrees with the exit status
    print_error(report_.errors.back().why);
  }
  const Exit exit = report_.exit(tally);
  // Freeing a million files takes a tenth of a second.
  static auto* const left_to_the_system = new std::pair<Entries, std::vector<Outcome>>;
  *left_to_the_system = {std::move(report_.entries), std::move(report_.outcomes)};
  return exit;
}

void run_job(EngineOptions options, Algorithms algorithms, bool quiet, Report& report,
             const std::function<void(Job&)>& action) {
  ask_for_gpu_queues(options.pace);
  options.owns_cuda = true;
  Engine engine(std::move(options), std::move(algorithms));
  Progress progress;
  Job job(engine, progress, report, interrupts());
  job.private_descriptors = true;
  const ProgressBar bar(progress, !quiet);
  job.run([&] { action(job); });
}

void Run::print_failures() const {
  std::size_t failures = 0;
  for (std::size_t index = 0; index < report_.entries.size(); ++index) {
    const Outcome& outcome = report_.outcome_of(index);
    if (outcome.why && failures++ < kMostFailuresShown) print_failure(report_.entries[index].name(), outcome);
  }
  mention_rest(failures, kMostFailuresShown, "more failure");
}

void Run::print_problems() const {
  for (const Problem& problem : report_.errors) print_error(problem.why);
  for (std::size_t i = 0; i < std::min(report_.warnings.all().size(), kMostWarningsShown); ++i)
    print_warning(report_.warnings.all()[i]);
  mention_rest(report_.warnings.all().size(), kMostWarningsShown, "more warning");
}

void Run::print_summary(const Tally& tally, double seconds) const {
  const Counts& counts = tally.counts;
  const bool good = report_.exit(tally) == Exit::good;
  const u64 total = std::accumulate(counts.begin(), counts.end(), u64{0});
  if (total == 0 && !good) return;
  const bool output_is_taken = output_descriptor(scope_.report) == STDOUT_FILENO || options_.records;
  const int descriptor = output_is_taken ? STDERR_FILENO : STDOUT_FILENO;
  std::string line = concat(coloured(good ? "OK" : "FAILED", good ? Colour::green : Colour::red, descriptor),
                            ": ", counted(total, options_.records ? "record" : "file"));
  const char* separator = ": ";
  for (std::size_t status = 0; status < kStatuses; ++status) {
    if (counts[status] != 0)
      line += concat(std::exchange(separator, ", "), with_commas(counts[status]), " ",
                     name_of(static_cast<Status>(status)));
  }
  separator = "; ";
  if (const u64 skipped = report_.skips.count() + tally.pending; skipped != 0)
    line += concat(std::exchange(separator, ", "), with_commas(skipped), " skipped");
  if (report_.skips.signature_files != 0)
    line += concat(separator, counted(report_.skips.signature_files, "signature file"));
  if (!report_.pruned.empty()) line += concat("; ", counted(report_.pruned.size(), "sidecar"), " pruned");
  line += concat(" (", report_.backend, ", ", duration_text(seconds), ")\n");
  if (intent_ == Intent::verify && !scope_.layout.has_bundle() &&
      std::ranges::any_of(scope_.selection.paths, is_folder)) {
    print_diagnostic(
        "falcongpu: note: a file deleted together with its signature goes unnoticed; a bundle (--bundle) "
        "protects the set\n");
  }
  if (report_.slow_file) {
    print_diagnostic(concat("falcongpu: note: one thread hashed ", printable(*report_.slow_file),
                            " while the others waited; with --hash fsverity-sha256 they all share a file\n"));
  }
  output_is_taken ? print_diagnostic(line) : print_output(line);
}

}  // namespace falcongpu::cli
