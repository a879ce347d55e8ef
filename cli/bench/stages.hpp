// Where the time of one batch goes.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

struct StageTime {
  std::string name;
  double milliseconds;  // for one batch
  double share;
};

struct StageResult {
  BenchCase settled;
  std::string backend;
  std::vector<StageTime> stages;
};

// Samples what one thread is computing.
StageResult time_cpu_stages(BenchCase bench_case);
// Times each copy and kernel of a batch that has the device to itself.
StageResult time_gpu_stages(const EngineOptions& options, BenchCase bench_case);

}  // namespace falcongpu
