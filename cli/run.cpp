#include "cli/run.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "cli/console.hpp"
#include "cli/progress_bar.hpp"
#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/report_place.hpp"

namespace falcongpu::cli {
namespace {

constexpr std::size_t kMostFailuresShown = 100;
constexpr std::size_t kMostWarningsShown = 10;

std::string_view name_of(Intent intent) { return intent == Intent::sign ? "sign" : "verify"; }

void write_report(const Report& report, const Tally& tally, const std::string& path, std::string_view command,
                  double seconds) {
  write_named_output(path, [&](const Emit& emit) { report.write_json(command, seconds, tally, emit); });
}

void mention_rest(std::size_t all, std::size_t shown, std::string_view what) {
  if (all > shown)
    print_diagnostic(concat("falcongpu: and ", counted(all - shown, what), "; --report lists them all\n"));
}

}  // namespace

Explanation explain_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return {error.what(), error.hint()};
  } catch (const std::bad_alloc&) {
    return {"out of memory", "give the job more memory, or split it with --shard"};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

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

Run::Run(Intent intent, const RunOptions& options, const Selection& selection,
         std::vector<std::string> inputs)
    : intent_(intent), options_(options), selection_(selection), inputs_(std::move(inputs)) {
  if (intent == Intent::verify) lists_ = {inputs_.front(), selection.bundle};
  lists_.push_back(selection.manifest.value_or(""));
  inputs_.insert(inputs_.end(), options.key_paths.begin(), options.key_paths.end());
  inputs_.insert(inputs_.end(),
                 {selection.bundle, selection.manifest.value_or(""), options.records.value_or("")});
}

void Run::check_report_path() const {
  const std::string& path = selection_.report;
  if (path.empty() || path == "-") return;
  if (leads_out_of_tree(selection_, path)) throw ReportInTheWay(path, "is a link that leads out of the tree");
  const auto is_it = [&path](const std::string& input) { return !input.empty() && same_file(input, path); };
  const bool near_inputs = some_folder_holds(options_.key_paths, path) ||
                           some_folder_holds(selection_.paths, path) ||
                           std::ranges::any_of(selection_.paths, is_it) || path.ends_with(".key") ||
                           path.ends_with(".pub") || path.ends_with(".fsig");
  if (std::ranges::any_of(inputs_, is_it) || (near_inputs && !is_free_for_report(path)))
    throw ReportInTheWay(path);
  require_writable(path);
}

// A link there may be a stranger's, and lead to anything.
void Run::check_report_beside_lists() const {
  const std::string& path = selection_.report;
  if (path.empty() || is_free_for_report(path)) return;
  if (report_.knows_listed_names && !std::filesystem::is_symlink(path)) return;
  for (const std::string& list : lists_) {
    if (!list.empty() && could_be_listed(selection_, list))
      throw ReportInTheWay(path, "would overwrite a file that may be listed");
  }
}

Exit Run::carry_out(const std::function<void()>& work) {
  const Stopwatch stopwatch;
  check_report_path();
  try {
    work();
  } catch (const ReportInTheWay&) {
    throw;
  } catch (const std::exception&) {
    report_.errors.push_back({Exit::unfinished, explain_current_exception()});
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
    check_report_beside_lists();
    if (!selection_.report.empty())
      write_report(report_, tally, selection_.report, name_of(intent_), seconds);
  };
  noting_failure(report);
  const auto tell = [&] {
    if (report_.exit(tally) != Exit::good) print_failures();
    print_problems();
    if (!options_.quiet) print_summary(tally, seconds);
  };
  if (!noting_failure(tell)) {
    if (!output_descriptor(selection_.report))
      noting_failure(report);  // so that it agrees with the exit status
    print_error(report_.errors.back().why);
  }
  const Exit exit = report_.exit(tally);
  static auto* const left_to_the_system =
      new std::vector<FileItem>;  // freeing a million takes a tenth of a second
  left_to_the_system->swap(report_.files);
  return exit;
}

void Run::with_job(const PerDegree<bool>& degrees, const std::function<void(Job&)>& action) {
  Engine engine(options_.engine, degrees);
  Progress progress;
  Job job = {engine, progress, report_};
  const auto note_backend = [&] {
    report_.backend = engine.backend_name();
    if (!engine.fallback_reason().empty())
      report_.warn({"used the CPU instead: " + engine.fallback_reason()});
  };
  try {
    const ProgressBar bar(progress, !options_.quiet);
    action(job);
  } catch (...) {
    note_backend();
    throw;
  }
  note_backend();
}

void Run::print_failures() const {
  std::size_t failures = 0;
  for (const FileItem& file : report_.files) {
    if (file.why && failures++ < kMostFailuresShown) print_failure(file);
  }
  mention_rest(failures, kMostFailuresShown, "more failure");
}

void Run::print_problems() const {
  for (const Problem& problem : report_.errors) print_error(problem.why);
  for (std::size_t i = 0; i < std::min(report_.warnings.size(), kMostWarningsShown); ++i)
    print_warning(report_.warnings[i]);
  mention_rest(report_.warnings.size(), kMostWarningsShown, "more warning");
}

void Run::print_summary(const Tally& tally, double seconds) const {
  const Counts& counts = tally.counts;
  const bool good = report_.exit(tally) == Exit::good;
  const u64 total = std::accumulate(counts.begin(), counts.end(), u64{0});
  if (total == 0 && !good) return;
  const bool output_is_taken = output_descriptor(selection_.report) == STDOUT_FILENO || options_.records;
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
  if (intent_ == Intent::verify && !has_bundle(selection_.layout) &&
      std::ranges::any_of(selection_.paths, is_folder)) {
    print_diagnostic(
        "falcongpu: note: a file deleted together with its signature goes unnoticed; a bundle (--bundle) "
        "protects the set\n");
  }
  output_is_taken ? print_diagnostic(line) : print_output(line);
}

}  // namespace falcongpu::cli
