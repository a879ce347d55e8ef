// Timing `sign --records` from a file of JSON Lines to a file, both temporary.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

// A round is one whole job, from loading the keys on the back end to the last answer, so that is its latency.
BenchResult run_records_bench(Engine& engine, const BenchCase& bench_case);

}  // namespace falcongpu
