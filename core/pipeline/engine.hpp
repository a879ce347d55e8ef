// The one place where a back end is chosen.
#pragma once

#include <future>
#include <mutex>

#include "core/base/threads.hpp"
#include "core/pipeline/conveyor.hpp"

namespace falcongpu {

enum class BackendChoice : u8 { automatic, cpu, gpu };

// What limits a job: reading files or parsing records, or the back end itself.
enum class Pace : u8 { host, back_end };

struct EngineOptions {
  BackendChoice choice = BackendChoice::automatic;
  std::vector<int> devices = {0};
  unsigned threads = available_threads();
  GpuTuning tuning = {};
  Pace pace = Pace::host;
};

struct Workload {
  u64 signatures = 0;
  u64 verifications = 0;
  u64 new_keys = 0;
  u64 files = 0;  // that can be read while CUDA starts

  Workload operator*(u64 times) const {
    return {signatures * times, verifications * times, new_keys * times, files * times};
  }
};

// The options' devices as one back end, each having passed its self-test in these degrees.
std::unique_ptr<Backend> tested_gpus(const EngineOptions& options, const PerDegree<bool>& degrees);

class Engine {
 public:
  // `degrees` are those that the job will use. No other thread may be running.
  Engine(EngineOptions options, const PerDegree<bool>& degrees);

  [[nodiscard]] unsigned threads() const { return options_.threads; }

  // Says that there is at least this much to do. Once that is worth a GPU, CUDA starts in the background.
  // Any thread may call it.
  void expect(const Workload& work);
  [[nodiscard]] bool would_start_gpu_for(const Workload& work) const;
  // Whether backend() would have to wait.
  [[nodiscard]] bool is_starting() const { return !is_ready_; }

  // Settles the choice. Throws if the GPU was demanded and does not work.
  Backend& backend();

  // For a job that feeds the back end no faster than files can be read.
  Plan plan_for_files(u64 items);

  // That of the back end in use; "none" if the job never needed one.
  [[nodiscard]] std::string_view backend_name() const { return backend_ ? backend_->name() : "none"; }

  // How the GPU failed, if `automatic` found one and had to do without it.
  [[nodiscard]] const std::string& fallback_reason() const { return fallback_reason_; }

 private:
  void start_gpu();

  EngineOptions options_;
  PerDegree<bool> degrees_;
  std::once_flag started_;
  std::atomic<bool> is_ready_{true};
  std::future<std::unique_ptr<Backend>> starting_;
  std::unique_ptr<Backend> backend_;
  std::string fallback_reason_;
};

template <class Key>
PerDegree<bool> degrees_of(const KeyRing<Key>& keys) {
  PerDegree<bool> used;
  for (const Key& key : keys) used[key.degree()] = true;
  return used;
}

}  // namespace falcongpu
