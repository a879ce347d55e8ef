#include "cli/run.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/progress_bar.hpp"
#include "cli/signals.hpp"
#include "cli/summary.hpp"
#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/sources/report_place.hpp"

namespace falcongpu::cli {
namespace {

std::string_view name_of(Intent intent) { return intent == Intent::sign ? "sign" : "verify"; }

void write_report(const Report& report, const Tally& tally, const std::string& path, std::string_view command,
                  double seconds) {
  // To verify, they are files like any other.
  write_named_output(path, command == "sign" && !report.is_dry_run ? Leftovers::remove : Leftovers::keep,
                     [&](const Emit& emit) { report.write_json(command, seconds, tally, emit); });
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
  const auto names_it = [&path](std::string_view argument) {
    if (argument.starts_with("--")) take_until(argument, '=');
    return !argument.empty() && same_file(std::string(argument), path);
  };
  // Another option may mean a file that is not there yet, such as a serial file.
  if (!is_present(path) && !output_descriptor(path) &&
      std::ranges::count_if(arguments.begin() + 1, arguments.end(), names_it) > 1)
    return;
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
    if (report_.exit(tally) != Exit::good) print_failures(report_);
    print_problems(report_);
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

void Run::print_summary(const Tally& tally, double seconds) const {
  const bool output_is_taken = output_descriptor(scope_.report) == STDOUT_FILENO || options_.records;
  const std::string line = summary_of(report_, tally, options_.records ? "record" : "file", seconds,
                                      output_is_taken ? STDERR_FILENO : STDOUT_FILENO);
  print_notes(report_);
  if (line.empty()) return;
  if (report_.slow_file) {
    print_diagnostic(concat("falcongpu: note: one thread hashed ", printable(*report_.slow_file),
                            " while the others waited; with --hash fsverity-sha256 they all share a file\n"));
  }
  output_is_taken ? print_diagnostic(line) : print_output(line);
}

}  // namespace falcongpu::cli
