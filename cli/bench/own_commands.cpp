#include "cli/bench/own_commands.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

namespace falcongpu {
namespace {

Error command_failed() { return {Code::none, "a command of the benchmark failed"}; }

pid_t start_self(Words words, bool silently) {
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  if (silently) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  if (const int code = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
      code != 0)
    throw FileError::from_errno("run", words[0], code);
  return child;
}

int wait_for_child(pid_t child) {
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

bool exits_well(Words words, bool silently) {
  const int status = wait_for_child(start_self(std::move(words), silently));
  checkpoint();
  return status == 0;
}

Words with_engine(Words words, const EngineOptions& engine, const std::string& backend) {
  std::string devices;
  for (const int device : engine.devices) devices += concat(devices.empty() ? "" : ",", device);
  words.insert(words.end(), {"--quiet", "--backend", backend, "--threads", std::to_string(engine.threads),
                             "--device", devices});
  return words;
}

}  // namespace

void run_self(Words words) {
  if (!exits_well(std::move(words), false)) throw command_failed();
}

void run_self(Words words, const EngineOptions& engine, const std::string& backend) {
  run_self(with_engine(std::move(words), engine, backend));
}

RunningSelf::RunningSelf(Words words, const EngineOptions& engine, const std::string& backend)
    : child_(start_self(with_engine(std::move(words), engine, backend), false)) {}

void RunningSelf::require_running() {
  checkpoint();
  if (waitpid(child_.value(), nullptr, WNOHANG) == 0) return;
  child_.reset();
  throw command_failed();
}

bool RunningSelf::ends_well() {
  const std::optional<pid_t> child = std::exchange(child_, std::nullopt);
  return child && kill(*child, SIGTERM) == 0 && wait_for_child(*child) == 0;
}

void RunningSelf::stop() {
  if (!ends_well()) throw command_failed();
}

bool gpu_works_for_commands(const EngineOptions& engine) {
  const TemporaryFolder folder;
  return exits_well(with_engine({"keygen", "-o", folder / "key"}, engine, "gpu"), true);
}

Typical time_rounds(double seconds, const std::function<void()>& prepare, const std::function<void()>& work) {
  std::vector<double> rounds;
  for (double spent = 0; rounds.size() < kBenchRounds && spent < seconds; spent += rounds.back()) {
    prepare();
    const Stopwatch stopwatch;
    work();
    rounds.push_back(stopwatch.seconds());
  }
  return Typical::of(rounds);
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "falcongpu-bench-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw FileError::from_errno("write", path_, errno);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace falcongpu
