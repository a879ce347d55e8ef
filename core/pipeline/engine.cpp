#include "core/pipeline/engine.hpp"

#include <algorithm>

#include "core/pipeline/self_test.hpp"

namespace falcongpu {
namespace {

// Rough seconds of one core for Falcon-512, and what it takes to start and stop CUDA.
constexpr double kSignature = 70e-6;
constexpr double kVerification = 9e-6;
constexpr double kNewKey = 5e-3;
constexpr double kGpuOverhead = 1.0;

}  // namespace

Engine::Engine(const EngineOptions& options, const PerDegree<bool>& degrees)
    : options_(options), degrees_(degrees) {
  if (options.choice == BackendChoice::gpu) start_gpu();
}

void Engine::expect(const Workload& work) {
  if (options_.choice != BackendChoice::automatic || !built_with_cuda()) return;
  const double core_seconds =
      (degrees_[Degree::falcon1024] ? 2 : 1) * (static_cast<double>(work.signatures) * kSignature +
                                                static_cast<double>(work.verifications) * kVerification +
                                                static_cast<double>(work.new_keys) * kNewKey);
  if (core_seconds / options_.threads > kGpuOverhead) start_gpu();
}

void Engine::start_gpu() {
  std::call_once(started_, [this] {
    starting_ = std::async(std::launch::async, [device = options_.device, degrees = degrees_] {
      std::unique_ptr<Backend> gpu = make_gpu_backend(device);
      for (const Degree degree : kDegrees) {
        if (degrees[degree]) run_self_test(*gpu, degree);
      }
      return gpu;
    });
  });
}

Backend& Engine::backend() {
  std::call_once(started_, [] {});  // too late to start one now
  if (starting_.valid()) {
    try {
      backend_ = starting_.get();
    } catch (const NoGpu&) {
      if (options_.choice == BackendChoice::gpu) throw;
    } catch (const Error& error) {
      if (options_.choice == BackendChoice::gpu) throw;
      fallback_reason_ = error.what();
    }
  }
  if (!backend_) backend_ = make_cpu_backend();
  return *backend_;
}

Plan Engine::plan_for_files(u64 items) {
  constexpr u32 kUnderWayOnGpu = 16384;  // more would only take longer to allocate
  const auto workers = static_cast<unsigned>(std::clamp<u64>(items, 1, threads()));
  const bool on_gpu = backend().name() == "gpu";
  return {workers, on_gpu ? std::max(kUnderWayOnGpu / workers, 256U) : 0, 0, std::max<u64>(items, 1)};
}

}  // namespace falcongpu
