// Timing this program's own commands, as processes, in a temporary folder.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

using Words = std::vector<std::string>;

// Runs this program again, and throws unless it exits 0.
void run_self(Words words);
// The same, quietly, with that engine and that --backend.
void run_self(Words words, const EngineOptions& engine, const std::string& backend);

// The same in the background, for a command that runs until it is told to stop.
class RunningSelf {
 public:
  RunningSelf(Words words, const EngineOptions& engine, const std::string& backend);
  RunningSelf(const RunningSelf&) = delete;
  RunningSelf& operator=(const RunningSelf&) = delete;
  ~RunningSelf() { std::ignore = ends_well(); }

  void require_running();
  // Throws unless it exits 0.
  void stop();

 private:
  bool ends_well();

  std::optional<pid_t> child_;
};

// Whether such a command can use a GPU.
bool gpu_works_for_commands(const EngineOptions& engine);

// Rounds end early once the work has had `seconds`.
Typical time_rounds(double seconds, const std::function<void()>& prepare, const std::function<void()>& work);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string operator/(std::string_view name) const { return concat(path_, "/", name); }

 private:
  std::string path_;
};

}  // namespace falcongpu
