// Whole `sign` and `verify` commands on a temporary tree of 4 KiB files, each beside its floor.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

struct FilesCase {
  Degree degree;
  u64 files;
  EngineOptions engine;
  std::vector<std::string> backends;  // as --backend takes them
  double seconds;                     // rounds end early once a command has had this long
  std::vector<BenchLayout> layouts;   // bundle, sidecars or both
  bool in_steps;                      // bundles also for smaller trees, to find where the GPU wins
};

struct FilesResult {
  Operation operation;
  bool sidecars;
  u64 files;
  std::string backend;
  Typical seconds;
  double floor_seconds;
};

// The commands are processes of their own, so starting and stopping CUDA counts. That takes longer while no
// other process holds the card, so call this before CUDA starts in this one.
void run_files_bench(const FilesCase& files_case, const std::function<void(const FilesResult&)>& take);

struct Crossover {
  u64 files;
  bool extrapolated;
};

// The number of files from which the GPU does a bundle sooner. Nothing without results for both back ends, or
// if the GPU shows no sign of catching up.
std::optional<Crossover> find_crossover(const std::vector<FilesResult>& results, Operation operation);

}  // namespace falcongpu
