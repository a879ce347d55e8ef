// The one place that knows every back end, and chooses. Any number of jobs may share an engine.
#pragma once

#include "core/batch/session.hpp"

namespace falcongpu {

enum class BackendChoice : u8 { automatic, cpu, gpu };

// What limits a job: reading files or parsing records, or the back end itself.
enum class Pace : u8 { host, back_end };

struct EngineOptions {
  BackendChoice choice = BackendChoice::automatic;
  std::vector<int> devices = {0};
  unsigned threads = available_threads();
  u32 block_threads = 0;  // see make_gpu_backend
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

// How many queues CUDA should have. That is a setting of the whole process, so it is the program's to make.
u32 gpu_queues_for(Pace pace);

// The options' devices as one back end, each having passed its self-test in these algorithms.
std::unique_ptr<Backend> tested_gpus(const EngineOptions& options, const Algorithms& algorithms);

class Engine {
 public:
  // `algorithms` are those that its jobs will use.
  Engine(EngineOptions options, Algorithms algorithms);

  [[nodiscard]] unsigned threads() const { return options_.threads; }
  Session& session() { return session_; }

  // Says that there is at least this much to do. Once that is worth a GPU, CUDA starts in the background.
  void expect(const Workload& work);
  [[nodiscard]] bool would_start_gpu_for(const Workload& work) const;
  // Whether backend() would have to wait.
  [[nodiscard]] bool is_starting() const { return !is_ready_; }

  // Settles the choice. Throws if the GPU was demanded and does not work.
  Backend& backend();

  // For a job that feeds the back end no faster than files can be read.
  Plan plan_for_files(u64 items);

  // That of the back end in use; "none" if no job has needed one.
  [[nodiscard]] std::string_view backend_name() const;
  // How the GPU failed, if `automatic` found one and had to do without it.
  [[nodiscard]] std::string fallback_reason() const;

 private:
  void start_gpu();

  EngineOptions options_;
  Algorithms algorithms_;
  std::once_flag started_;
  std::atomic<bool> is_ready_{true};
  mutable std::mutex mutex_;
  std::string fallback_reason_;
  std::shared_future<std::shared_ptr<Backend>> starting_;
  std::shared_ptr<Backend> backend_;
  Session session_;
};

}  // namespace falcongpu
