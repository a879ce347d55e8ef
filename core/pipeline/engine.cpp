#include "core/pipeline/engine.hpp"

#include <algorithm>
#include <system_error>

#include "core/cpu/vector_unit.hpp"
#include "core/pipeline/self_test.hpp"

namespace falcongpu {
namespace {

// Seconds of one of many busy threads with AVX-512, for Falcon-512. falcongpu-performance(7) has the runs.
constexpr double kSignature = 70e-6;
constexpr double kVerification = 3e-6;
constexpr double kNewKey = 10e-3;
constexpr double kSmallFile = 10e-6;
// Threads that call CUDA share their descriptors, so together they open no more than a file in this time.
constexpr double kSharedOpen = 1.1e-6;

// Unrelated batches wait for each other in a queue, but each queue makes CUDA slower to start and stop.
struct CudaSetup {
  u32 queues;
  double seconds_to_start;  // on a card that no other process holds
  double seconds_to_stop;
};

CudaSetup setup_for(Pace pace) {
  return pace == Pace::host ? CudaSetup{4, 0.25, 0.12} : CudaSetup{32, 0.7, 0.45};
}

double slowness_of_processor() {
  constexpr std::array kByVectorUnits = {3.0, 1.2, 1.0};
  return kByVectorUnits.at(cpu::usable_vector_units().size());
}

}  // namespace

std::unique_ptr<Backend> tested_gpus(const EngineOptions& options, const PerDegree<bool>& degrees) {
  std::vector<std::unique_ptr<Backend>> gpus(options.devices.size());
  parallel_for(gpus.size(), static_cast<unsigned>(gpus.size()), [&](std::size_t index) {
    gpus[index] = make_gpu_backend(options.devices[index], options.tuning);
    for (const Degree degree : kDegrees) {
      if (degrees[degree]) run_self_test(*gpus[index], degree);
    }
  });
  return join_backends(std::move(gpus));
}

Engine::Engine(EngineOptions options, const PerDegree<bool>& degrees)
    : options_(std::move(options)), degrees_(degrees) {
  ask_for_gpu_queues(setup_for(options_.pace).queues);
  if (options_.choice == BackendChoice::gpu) start_gpu();
}

bool Engine::would_start_gpu_for(const Workload& work) const {
  if (options_.choice != BackendChoice::automatic || !built_with_cuda()) return false;
  const auto seconds = [this](u64 count, double each) {
    return static_cast<double>(count) * each / options_.threads;
  };
  const double in_lanes = seconds(work.signatures, kSignature) + seconds(work.verifications, kVerification);
  const double on_cpu = (degrees_[Degree::falcon1024] ? 2 : 1) *
                        (slowness_of_processor() * in_lanes + seconds(work.new_keys, kNewKey));
  const double reading = seconds(work.files, kSmallFile);
  const double queueing = 2 * std::max(static_cast<double>(work.files) * kSharedOpen - reading, 0.0);
  const CudaSetup cuda = setup_for(options_.pace);
  return on_cpu > cuda.seconds_to_stop + std::max(cuda.seconds_to_start - reading, 0.0) + queueing;
}

void Engine::expect(const Workload& work) {
  if (would_start_gpu_for(work)) start_gpu();
}

void Engine::start_gpu() {
  std::call_once(started_, [this] {
    const auto start = [this] {
      const RaiseAtEnd at_end(is_ready_);
      return tested_gpus(options_, degrees_);
    };
    is_ready_ = false;
    try {
      starting_ = std::async(std::launch::async, start);
    } catch (const std::system_error&) {  // no thread to be had, so backend() starts it
      is_ready_ = true;
      starting_ = std::async(std::launch::deferred, start);
    }
  });
}

Backend& Engine::backend() {
  std::call_once(started_, [] {});  // too late to start one now
  if (starting_.valid()) {
    try {
      backend_ = starting_.get();
    } catch (const UnusableDriver& error) {
      if (options_.choice == BackendChoice::gpu) throw;
      fallback_reason_ = error.what();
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
  const auto under_way = kUnderWayOnGpu * static_cast<u32>(options_.devices.size());
  const auto workers = static_cast<unsigned>(std::clamp<u64>(items, 1, threads()));
  const bool on_gpu = backend().name() == "gpu";
  return {workers, on_gpu ? std::max(under_way / workers, 256U) : 0, 0, std::max<u64>(items, 1)};
}

}  // namespace falcongpu
