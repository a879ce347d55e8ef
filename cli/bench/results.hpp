// All that one run of `bench` measured, and the forms in which it is shown.
#pragma once

#include "cli/bench/bytes_bench.hpp"
#include "cli/bench/files_bench.hpp"
#include "cli/bench/service_bench.hpp"
#include "cli/bench/stages.hpp"

namespace falcongpu::cli {

struct Sweep {
  Swept swept;
  std::vector<std::pair<u32, BenchResult>> points;
};

struct BenchResults {
  std::string cpu;
  std::optional<std::string> gpu;
  std::vector<BenchResult> throughput;
  std::vector<StageResult> stages;
  std::vector<Sweep> sweeps;
  std::vector<FilesResult> files;
  std::vector<BytesResult> bytes;
  std::vector<ServiceResult> service;
};

// "tree", "own buffers" and the like; empty for the plain case.
std::string variant_of(const BenchCase& settled);

std::string throughput_heading();
std::string files_heading();
std::string bytes_heading();
std::string service_heading();
std::string to_text(const ServiceResult& result);
std::string to_text(const BenchResult& result);
std::string to_text(const BytesResult& result);
std::string to_text(const FilesResult& result);
std::string to_text(const StageResult& result);
std::string to_text(const Sweep& sweep);
std::string crossover_text(const std::vector<FilesResult>& results);

std::string to_json(const BenchResults& results);
std::string to_svg(const BenchResults& results);

}  // namespace falcongpu::cli
