#include "core/base/text.hpp"
#include "cli/bench/results.hpp"
#include "cli/console.hpp"
#include "core/batch/signer.hpp"

namespace falcongpu::cli {
namespace {

// A negative width puts the cell to the left.
template <std::size_t Columns>
std::string row(const std::array<int, Columns>& widths, const std::array<std::string, Columns>& cells) {
  std::string text;
  for (std::size_t i = 0; i < Columns; ++i)
    text += padded(cells[i], static_cast<std::size_t>(std::abs(widths[i])), widths[i] > 0);
  return text + "\n";
}

constexpr std::array kThroughputWidths = {-10, -12, -8, -12, 7, 8, 8, 7, 12, 8, 11};
constexpr std::array kFilesWidths = {-10, -9, -8, 11, 9, 8, 9, 10};
constexpr std::array kBytesWidths = {-17, -8, 7, 10, 9, 8, 8, 12};
constexpr std::array kServiceWidths = {-8, -4, 8, 12, 8, 16, 16, 16};
constexpr std::array kSweepWidths = {10, 13, 8, 11};
constexpr std::array kStageWidths = {-15, 9, 8};

std::string percent(double share) { return fixed_text(100 * share, 1) + "%"; }
std::string rate(const BenchResult& result) {
  return with_commas(static_cast<u64>(result.per_second.median));
}

std::string title(const BenchCase& settled, const std::string& backend) {
  return concat(name_of(settled.operation), ", ", name_of(settled.degree), ", ", backend);
}

}  // namespace

std::string variant_of(const BenchCase& settled) {
  if (settled.buffers == Buffers::pipeline) return "own buffers";
  return std::string(settled.key_mode ? name_of(*settled.key_mode) : "");
}

std::string throughput_heading() {
  return row(kThroughputWidths, {"operation", "algorithm", "backend", "mode", "threads", "streams", "batch",
                                 "keys", "per second", "spread", "latency ms"});
}

std::string to_text(const BenchResult& result) {
  const BenchCase& settled = result.settled;
  const std::string variant = variant_of(settled);
  return row(kThroughputWidths,
             {std::string(name_of(settled.operation)), std::string(name_of(settled.degree)), result.backend,
              variant.empty() ? "-" : variant, std::to_string(settled.threads),
              std::to_string(settled.streams), std::to_string(settled.batch), std::to_string(settled.keys),
              rate(result), percent(result.per_second.spread), fixed_text(result.latency_ms, 2)});
}

std::string files_heading() {
  return row(kFilesWidths,
             {"command", "output", "backend", "4 KiB files", "seconds", "spread", "floor s", "of floor"});
}

std::string to_text(const FilesResult& result) {
  return row(kFilesWidths,
             {std::string(name_of(result.operation)), result.sidecars ? "sidecars" : "bundle", result.backend,
              with_commas(result.files), fixed_text(result.seconds.median, 3), percent(result.seconds.spread),
              fixed_text(result.floor_seconds, 3), percent(result.floor_seconds / result.seconds.median)});
}

std::string bytes_heading() {
  return row(kBytesWidths, {"hash", "backend", "threads", "file", "seconds", "spread", "GB/s", "floor GB/s"});
}

std::string to_text(const BytesResult& result) {
  return row(kBytesWidths,
             {std::string(name_of(result.hash)), result.backend, std::to_string(result.threads),
              size_text(static_cast<double>(result.bytes)), fixed_text(result.seconds.median, 3),
              percent(result.seconds.spread), fixed_text(result.gigabytes_a_second(), 2),
              fixed_text(result.floor_gigabytes_a_second(), 2)});
}

std::string service_heading() {
  return "Latencies are in ms, as median / 99th percentile.\n" +
         row(kServiceWidths, {"backend", "log", "clients", "per second", "spread", "lone request",
                              "under load", "in the flood"});
}

std::string to_text(const ServiceResult& result) {
  const auto both = [](const Latency& latency) {
    return concat(fixed_text(latency.median, 2), " / ", fixed_text(latency.percentile_99, 2));
  };
  return row(kServiceWidths,
             {result.settings.backend, result.settings.has_log ? "yes" : "no", std::to_string(result.clients),
              with_commas(static_cast<u64>(result.per_second.median)), percent(result.per_second.spread),
              both(result.alone), both(result.under_load), both(result.in_flood)});
}

std::string crossover_text(const std::vector<FilesResult>& results) {
  std::string text;
  for (const Operation operation : {Operation::sign, Operation::verify}) {
    const std::optional<Crossover> crossover = find_crossover(results, operation);
    text += concat("To ", name_of(operation), " a bundle, the GPU ");
    if (!crossover) {
      text += "does not catch up.\n";
    } else if (crossover->extrapolated) {
      text += concat("is behind, and would need about ", counted(crossover->files, "file"), " or more.\n");
    } else {
      text += concat("wins from about ", counted(crossover->files, "file"), ".\n");
    }
  }
  return text;
}

std::string to_text(const StageResult& result) {
  std::string text = concat("\nStages of ", title(result.settled, result.backend), ", for a batch of ",
                            with_commas(result.settled.batch), "\n");
  for (const StageTime& stage : result.stages)
    text += row(kStageWidths, {stage.name, fixed_text(stage.milliseconds, 2) + " ms", percent(stage.share)});
  return text;
}

std::string to_text(const Sweep& sweep) {
  const BenchResult& first = sweep.points.at(0).second;
  std::string text =
      concat("\nSweep of ", title(first.settled, first.backend), "\n",
             row(kSweepWidths, {std::string(name_of(sweep.swept)), "per second", "spread", "latency ms"}));
  for (const auto& [value, result] : sweep.points)
    text += row(kSweepWidths, {std::to_string(value), rate(result), percent(result.per_second.spread),
                               fixed_text(result.latency_ms, 2)});
  return text;
}

}  // namespace falcongpu::cli
