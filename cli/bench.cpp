#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/base/text.hpp"
#include "core/bench/records_bench.hpp"
#include "core/pipeline/signer.hpp"

namespace falcongpu::cli {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string table_row(const std::array<std::string, 10>& cells) {
  constexpr std::array<std::size_t, 10> kWidths = {10, 12, 8, 9, 7, 8, 8, 12, 8, 12};
  constexpr std::size_t kTextColumns = 4;
  std::string row;
  for (std::size_t i = 0; i < cells.size(); ++i) row += padded(cells[i], kWidths[i], i >= kTextColumns);
  return row + "\n";
}

std::string table_row(const BenchResult& result) {
  const BenchCase& settled = result.settled;
  return table_row({std::string(name_of(settled.operation)), std::string(name_of(settled.degree)),
                    result.backend, std::string(settled.key_mode ? name_of(*settled.key_mode) : "-"),
                    std::to_string(settled.threads), std::to_string(settled.batch),
                    std::to_string(settled.keys), with_commas(static_cast<u64>(result.per_second)),
                    fixed_text(100 * result.spread, 1) + "%", fixed_text(result.latency_ms, 2)});
}

OrderedJson to_json(const BenchResult& result) {
  const BenchCase& settled = result.settled;
  return {{"operation", name_of(settled.operation)},
          {"alg", name_of(settled.degree)},
          {"backend", result.backend},
          {"threads", settled.threads},
          {"batch", settled.batch},
          {"keys", settled.keys},
          {"key_mode", settled.key_mode ? OrderedJson(name_of(*settled.key_mode)) : OrderedJson()},
          {"per_second", result.per_second},
          {"spread", result.spread},
          {"latency_ms", result.latency_ms}};
}

std::vector<BenchCase> cases_for(const BenchOptions& options) {
  std::vector<BenchCase> cases;
  for (const Operation operation : options.operation ? std::vector{*options.operation}
                                                     : std::vector(kOperations.begin(), kOperations.end())) {
    for (const Degree degree : kDegrees) {
      if (options.degree.value_or(degree) != degree) continue;
      cases.push_back({operation, degree, options.engine.threads, options.batch, options.keys,
                       options.key_mode, options.seconds});
    }
  }
  return cases;
}

}  // namespace

Exit run(const BenchOptions& options) {
  if (!options.json.empty()) require_writable(options.json);
  const auto show = output_descriptor(options.json) == STDOUT_FILENO ? print_diagnostic : print_output;
  OrderedJson machine = {{"cpu", make_cpu_backend()->hardware()},
                         {"processors", available_threads()},
                         {"gpu", nullptr},
                         {"version", FALCONGPU_VERSION}};
  OrderedJson results = OrderedJson::array();
  for (const BackendChoice choice : {BackendChoice::cpu, BackendChoice::gpu}) {
    const bool demanded = options.engine.choice == choice;
    if (!demanded && options.engine.choice != BackendChoice::automatic) continue;
    EngineOptions engine_options = options.engine;
    engine_options.choice = choice;
    Engine engine(engine_options, {{true, true}});
    try {
      machine[std::string(engine.backend().name())] = engine.backend().hardware();
    } catch (const NoGpu& error) {
      if (demanded) throw;
      print_warning({concat("the GPU was not measured: ", error.what())});
      continue;
    }
    show(concat(results.empty() ? "" : "\n", engine.backend().hardware(), "\n",
                table_row({"operation", "algorithm", "backend", "key mode", "threads", "batch", "keys",
                           "per second", "spread", "latency ms"})));
    for (const BenchCase& bench_case : cases_for(options)) {
      const BenchResult result = bench_case.operation == Operation::records
                                     ? run_records_bench(engine, bench_case)
                                     : run_bench(engine.backend(), bench_case);
      show(table_row(result));
      results.push_back(to_json(result));
    }
  }
  const OrderedJson document = {{"format", "falcongpu-bench/1"}, {"machine", machine}, {"results", results}};
  if (!options.json.empty())
    write_named_output(options.json, [&document](const Emit& emit) { emit(document.dump(2) + "\n"); });
  return Exit::good;
}

}  // namespace falcongpu::cli
