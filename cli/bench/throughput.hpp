// Timing the production pipeline, with every check on.
#pragma once

#include <optional>

#include "core/engine/engine.hpp"

namespace falcongpu {

enum class Operation : u8 { keygen, sign, verify, records, files, bytes, service };
std::string_view name_of(Operation operation);

enum class BenchLayout : u8 { bundle, sidecars };

// A benchmark times the batch layer, and so goes by degrees.
inline std::string_view name_of(Degree degree) { return algorithm_of(degree).name; }

enum class Swept : u8 { batch, block_size, streams };
std::string_view name_of(Swept swept);

// Where the items lie when the clock starts.
enum class Buffers : u8 {
  ordinary,  // in the caller's memory, from which they are copied
  pipeline,  // in the pipeline's own, as if made there; only for verifying
};

struct BenchCase {
  Operation operation;
  Degree degree;
  unsigned threads;
  u32 batch;  // 0 leaves it to the back end
  u32 keys;
  std::optional<KeyMode> key_mode;  // `raw` makes public keys travel with their items too
  double seconds;
  u32 streams = 0;  // batches under way at once; 0 leaves it to the back end
  Buffers buffers = Buffers::ordinary;
};

// The median of several rounds, and the largest less the smallest over that.
struct Typical {
  double median;
  double spread;

  static Typical of(std::vector<double> rounds);
};

struct BenchResult {
  BenchCase settled;  // with the batch size, streams and key mode that were used
  std::string backend;
  Typical per_second;
  double latency_ms;  // median time from handing an item in to getting it back, under this load
};

inline constexpr int kBenchRounds = 5;

// Told when the timed part begins and ends.
struct BenchWatcher {
  std::function<void()> begin = [] {};
  std::function<void()> end = [] {};
};

// Warms up, times several rounds, and throws if any output is wrong.
BenchResult run_bench(Backend& backend, const BenchCase& bench_case, const BenchWatcher& watcher = {});

}  // namespace falcongpu
