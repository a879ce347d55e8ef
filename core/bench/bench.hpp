// Timing the production pipeline, from ordinary host memory and back, with every check on.
#pragma once

#include <optional>

#include "core/pipeline/backend.hpp"

namespace falcongpu {

enum class Operation : u8 { keygen, sign, verify, records };
// Those of a default run. Records write gigabytes, so they are timed only on request.
inline constexpr std::array kOperations = {Operation::keygen, Operation::sign, Operation::verify};
std::string_view name_of(Operation operation);

struct BenchCase {
  Operation operation;
  Degree degree;
  unsigned threads;
  u32 batch;  // 0 leaves it to the back end
  u32 keys;
  std::optional<KeyMode> key_mode;  // `raw` makes public keys travel with their items too
  double seconds;
};

struct BenchResult {
  BenchCase settled;  // with the batch size and key mode that were used
  std::string backend;
  double per_second;  // the median round
  double spread;      // fastest less slowest round, over the median
  double latency_ms;  // median time from handing an item in to getting it back, under this load
};

// After one more that only warms up.
inline constexpr int kBenchRounds = 5;

BenchResult summarise(const BenchCase& settled, const Backend& backend, const std::vector<double>& rates,
                      const std::vector<double>& latencies_ms);

// Warms up, times several rounds, and throws if any output is wrong.
BenchResult run_bench(Backend& backend, const BenchCase& bench_case);

}  // namespace falcongpu
