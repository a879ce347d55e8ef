#if !defined(FG_PROFILE)
#define FG_PROFILE  // for current_phase; no mathematics is compiled here
#endif
#include "cli/bench/stages.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "core/cpu/cpu_backend.hpp"
#include "core/falcon/phase.hpp"
#include "kernels/gpu_backend.hpp"

namespace falcongpu {

std::unique_ptr<Backend> make_profiled_cpu_backend();  // see profiled_names.hpp

namespace {

constexpr std::array kPhaseNames = {"rest", "fft", "keccak", "sampler", "chacha20", "ntt", "big integers"};

StageResult with_shares(const BenchResult& run, std::vector<StageTime> stages) {
  double total = 0;
  for (const StageTime& stage : stages) total += stage.milliseconds;
  for (StageTime& stage : stages) stage.share = stage.milliseconds / total;
  return {run.settled, run.backend, std::move(stages)};
}

}  // namespace

StageResult time_cpu_stages(BenchCase bench_case) {
  bench_case.threads = 1;  // which is this one
  const auto* const phase = reinterpret_cast<const u8*>(&current_phase);
  std::array<double, kPhaseNames.size()> seen{};
  std::jthread sampler;
  const auto sample = [&](const std::stop_token& stop) {
    do {
      ++seen.at(__atomic_load_n(phase, __ATOMIC_RELAXED));
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } while (!stop.stop_requested());
  };
  const BenchResult run = run_bench(*make_profiled_cpu_backend(), bench_case,
                                    {[&] { sampler = std::jthread(sample); }, [&] { sampler = {}; }});
  const double batch_ms = 1000 * run.settled.batch / run.per_second.median;
  const double samples = std::accumulate(seen.begin(), seen.end(), 0.0);
  std::vector<StageTime> stages;
  for (std::size_t i = 1; i <= seen.size(); ++i) {
    const std::size_t index = i % seen.size();  // the rest comes last
    if (seen.at(index) != 0) stages.push_back({kPhaseNames.at(index), batch_ms * seen.at(index) / samples});
  }
  return with_shares(run, std::move(stages));
}

StageResult time_gpu_stages(const EngineOptions& options, BenchCase bench_case) {
  std::vector<std::pair<std::string, std::vector<double>>> timings;
  bool timing = false;
  const auto on_stage = [&](std::string_view stage, double seconds) {
    if (!timing) return;
    auto found = std::ranges::find_if(timings, [stage](const auto& each) { return each.first == stage; });
    if (found == timings.end()) found = timings.insert(found, {std::string(stage), {}});
    found->second.push_back(1000 * seconds);
  };
  bench_case.streams = 1;
  const BenchResult run =
      run_bench(*make_gpu_backend(options.devices.front(), options.block_threads, on_stage), bench_case,
                {[&] { timing = true; }, [&] { timing = false; }});
  std::vector<StageTime> stages;
  stages.reserve(timings.size());
  for (const auto& [name, milliseconds] : timings) stages.push_back({name, Typical::of(milliseconds).median});
  return with_shares(run, std::move(stages));
}

}  // namespace falcongpu
