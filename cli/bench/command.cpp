#include <unistd.h>

#include <algorithm>

#include "cli/bench/own_commands.hpp"
#include "cli/bench/records_bench.hpp"
#include "cli/bench/results.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/hints.hpp"
#include "cli/process.hpp"
#include "cli/report_guard.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "kernels/gpu_backend.hpp"

namespace falcongpu::cli {
namespace {

// Chooses the cases that the options ask for, and shows each result as it comes.
class BenchRun {
 public:
  explicit BenchRun(const BenchOptions& options)
      : options_(options),
        show_(output_descriptor(options.json) == STDOUT_FILENO ||
                      output_descriptor(options.plot) == STDOUT_FILENO
                  ? print_diagnostic
                  : print_output) {}

  BenchResults run() {
    results_.cpu = make_cpu_backend()->hardware();
    // First, or its commands would inherit the number of queues that an engine asks of CUDA.
    if (options_.operation == Operation::files || options_.is_survey()) time_files();
    if (options_.operation == Operation::bytes) time_bytes();
    if (options_.operation == Operation::service) time_service();
    for (const BackendChoice choice : {BackendChoice::cpu, BackendChoice::gpu}) {
      if (wants(choice)) time_backend(choice);
    }
    return std::move(results_);
  }

 private:
  [[nodiscard]] bool wants(BackendChoice choice) const {
    return options_.engine.choice == choice || options_.engine.choice == BackendChoice::automatic;
  }

  [[nodiscard]] BenchCase case_for(Operation operation, Degree degree, double part_of_time = 1) const {
    return {operation,
            degree,
            options_.engine.threads,
            options_.batch,
            options_.keys,
            options_.key_mode,
            options_.seconds * part_of_time,
            options_.streams};
  }

  [[nodiscard]] Degree main_degree() const {
    return options_.algorithm != nullptr ? options_.algorithm->degree : Degree::falcon512;
  }

  [[nodiscard]] std::vector<Operation> operations() const {
    if (!options_.operation) return {Operation::keygen, Operation::sign, Operation::verify};
    return options_.times_commands() ? std::vector<Operation>{} : std::vector{*options_.operation};
  }

  [[nodiscard]] std::vector<std::string> backends_for_commands() const {
    std::vector<std::string> backends;
    if (wants(BackendChoice::cpu)) backends.emplace_back("cpu");
    if (wants(BackendChoice::gpu) && (backends.empty() || gpu_works_for_commands(options_.engine)))
      backends.emplace_back("gpu");
    if (backends.size() == 2 && options_.times_commands()) backends.emplace_back("auto");
    return backends;
  }

  void time_bytes() {
    const std::vector<HashKind> hashes =
        options_.hash ? std::vector{*options_.hash}
                      : std::vector{HashKind::sha256, HashKind::fsverity_sha256, HashKind::fsverity_sha512};
    show_(bytes_heading());
    run_bytes_bench(
        {main_degree(), options_.mebibytes << 20, options_.engine, backends_for_commands(), hashes,
         options_.seconds * 4},
        [this](const BytesResult& result) { show_(to_text(results_.bytes.emplace_back(result))); });
  }

  void time_service() {
    show_(service_heading());
    for (const std::string& backend : backends_for_commands()) {
      if (backend == "auto") continue;  // a server takes any GPU that works
      for (const bool has_log : {false, true})
        show_(to_text(results_.service.emplace_back(
            run_service_bench({main_degree(), options_.engine, backend, has_log, options_.seconds * 4}))));
    }
  }

  void time_files() {
    const bool thorough = options_.operation == Operation::files;
    const std::vector<std::string> backends = backends_for_commands();
    std::vector layouts = {options_.layout.value_or(BenchLayout::bundle)};
    if (thorough && !options_.layout) layouts.push_back(BenchLayout::sidecars);
    show_(files_heading());
    run_files_bench(
        {main_degree(), options_.files, options_.engine, backends, options_.seconds * (thorough ? 4 : 2),
         layouts, thorough},
        [this](const FilesResult& result) { show_(to_text(results_.files.emplace_back(result))); });
    if (backends.size() > 1 && layouts.front() == BenchLayout::bundle) show_(crossover_text(results_.files));
  }

  void time_backend(BackendChoice choice) {
    EngineOptions engine_options = options_.engine;
    engine_options.choice = choice;
    engine_options.pace = options_.operation == Operation::records ? Pace::host : Pace::back_end;
    ask_for_gpu_queues(engine_options.pace);
    Engine engine(engine_options, every_falcon());
    const bool on_gpu = choice == BackendChoice::gpu;
    try {
      if (on_gpu) results_.gpu = engine.backend().hardware();
    } catch (const Error& error) {
      if (options_.engine.choice == choice || !means_no_gpu(error)) throw;
      return print_warning({Code::none, concat("the GPU was not measured: ", error.what())});
    }
    if (operations().empty()) return;
    const bool first = results_.throughput.empty() && results_.files.empty();
    show_(concat(first ? "" : "\n", engine.backend().hardware(), "\n", throughput_heading()));
    for (const BenchCase& bench_case : throughput_cases(on_gpu)) {
      show_(to_text(results_.throughput.emplace_back(bench_case.operation == Operation::records
                                                         ? run_records_bench(engine, bench_case)
                                                         : run_bench(engine.backend(), bench_case))));
    }
    if (options_.stages || options_.is_survey()) time_stages(on_gpu);
    if (options_.sweep || options_.is_survey()) sweep(engine.backend(), on_gpu);
  }

  [[nodiscard]] std::vector<BenchCase> throughput_cases(bool on_gpu) const {
    std::vector<BenchCase> cases;
    for (const Operation operation : operations()) {
      for (const Degree degree : kDegrees) {
        if (options_.algorithm != nullptr && options_.algorithm->degree != degree) continue;
        cases.push_back(case_for(operation, degree));
        const auto add_variant = [&](std::optional<KeyMode> mode, Buffers buffers, double part_of_time) {
          BenchCase& variant = cases.emplace_back(case_for(operation, degree, part_of_time));
          variant.key_mode = mode;
          variant.buffers = buffers;
        };
        if (operation == Operation::verify && on_gpu && !options_.key_mode)
          add_variant({}, Buffers::pipeline, 1);
        if (!options_.is_survey() || operation == Operation::keygen) continue;
        if (operation == Operation::sign) add_variant(KeyMode::balanced, Buffers::ordinary, 0.5);
        add_variant(KeyMode::per_item, Buffers::ordinary, 0.5);
      }
    }
    return cases;
  }

  void time_stages(bool on_gpu) {
    for (const Operation operation : operations()) {
      if (on_gpu && operation == Operation::keygen)
        continue;  // one thread would take minutes to load the keys
      const BenchCase bench_case = case_for(operation, main_degree(), 0.5);
      show_(to_text(results_.stages.emplace_back(on_gpu ? time_gpu_stages(options_.engine, bench_case)
                                                        : time_cpu_stages(bench_case))));
    }
  }

  void sweep(Backend& backend, bool on_gpu) {
    const BenchCase usual = case_for(options_.operation.value_or(Operation::sign), main_degree(), 0.4);
    const auto is_usual = [&](const BenchResult& result) {
      return result.backend == backend.name() && result.settled.operation == usual.operation &&
             result.settled.degree == usual.degree;
    };
    const BenchCase settled = std::ranges::find_if(results_.throughput, is_usual)->settled;
    const auto vary = [&](Swept swept, std::initializer_list<u32> values) {
      Sweep sweep = {swept};
      for (const u32 value : values) {
        BenchCase point = usual;
        point.batch = swept == Swept::batch ? std::max(value, 1U) : settled.batch;
        if (swept == Swept::streams) point.streams = value;
        try {
          const auto other = swept == Swept::block_size ? gpus_with_blocks_of(value) : nullptr;
          const BenchResult result = run_bench(other ? *other : backend, point);
          sweep.points.emplace_back(swept == Swept::batch     ? result.settled.batch
                                    : swept == Swept::streams ? result.settled.streams
                                                              : value,
                                    result);
        } catch (const Error& error) {
          if (error.code() != Code::block_too_large) throw;
        }
      }
      show_(to_text(results_.sweeps.emplace_back(std::move(sweep))));
    };
    vary(Swept::batch, {settled.batch / 32, settled.batch / 8, settled.batch / 2, settled.batch});
    if (!on_gpu) return;
    vary(Swept::block_size, {64, 128, 256, kLargestBlock});
    vary(Swept::streams, {1, 4, 16, 32});
  }

  [[nodiscard]] std::unique_ptr<Backend> gpus_with_blocks_of(u32 threads) const {
    EngineOptions options = options_.engine;
    options.block_threads = threads;
    return tested_gpus(options, {});
  }

  const BenchOptions& options_;
  void (*show_)(std::string_view);
  BenchResults results_;
};

}  // namespace

Exit run(const BenchOptions& options) {
  const std::array outputs = {std::pair{options.json, &to_json}, std::pair{options.plot, &to_svg}};
  for (const auto& [path, format] : outputs) {
    if (path.empty()) continue;
    if (is_signed_work(through_links(path)))
      throw usage_error(path + " is a key, a signature or a signed file, and would be overwritten",
                        "choose another name");
    require_writable(path);
  }
  const BenchResults results = BenchRun(options).run();
  for (const auto& output : outputs) {
    if (!output.first.empty())
      write_named_output(output.first, Leftovers::remove,
                         [&](const Emit& emit) { emit(output.second(results)); });
  }
  return Exit::good;
}

}  // namespace falcongpu::cli
