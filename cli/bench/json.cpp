#include <nlohmann/json.hpp>

#include "cli/bench/results.hpp"
#include "core/batch/signer.hpp"

namespace falcongpu::cli {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const BenchCase& settled, const std::string& backend) {
  return {{"operation", name_of(settled.operation)},
          {"alg", name_of(settled.degree)},
          {"backend", backend},
          {"threads", settled.threads},
          {"streams", settled.streams},
          {"batch", settled.batch},
          {"keys", settled.keys},
          {"key_mode", settled.key_mode ? Json(name_of(*settled.key_mode)) : Json()},
          {"buffers", settled.buffers == Buffers::pipeline ? "pipeline" : "ordinary"}};
}

Json describe(const BenchResult& result) {
  Json row = describe(result.settled, result.backend);
  row.update({{"per_second", result.per_second.median},
              {"spread", result.per_second.spread},
              {"latency_ms", result.latency_ms}});
  return row;
}

Json describe(const StageResult& result) {
  Json row = describe(result.settled, result.backend);
  for (const StageTime& stage : result.stages)
    row["stages"].push_back({{"name", stage.name}, {"ms", stage.milliseconds}, {"share", stage.share}});
  return row;
}

Json describe(const Sweep& sweep) {
  Json row = {{"over", name_of(sweep.swept)}};
  for (const auto& [value, result] : sweep.points) {
    row["results"].push_back(describe(result));
    row["results"].back()[std::string(name_of(sweep.swept))] = value;
  }
  return row;
}

Json describe(const FilesResult& result) {
  return {{"operation", name_of(result.operation)},
          {"output", result.sidecars ? "sidecars" : "bundle"},
          {"backend", result.backend},
          {"files", result.files},
          {"seconds", result.seconds.median},
          {"spread", result.seconds.spread},
          {"floor_seconds", result.floor_seconds}};
}

Json describe(const BytesResult& result) {
  return {{"hash", name_of(result.hash)},
          {"backend", result.backend},
          {"threads", result.threads},
          {"bytes", result.bytes},
          {"seconds", result.seconds.median},
          {"spread", result.seconds.spread},
          {"floor_seconds", result.floor_seconds}};
}

Json describe(const ServiceResult& result) {
  const auto both = [](const Latency& latency) {
    return Json{{"median", latency.median}, {"p99", latency.percentile_99}};
  };
  const ServiceCase& settings = result.settings;
  return {{"alg", name_of(settings.degree)},
          {"backend", settings.backend},
          {"threads", settings.engine.threads},
          {"log", settings.has_log},
          {"clients", result.clients},
          {"per_second", result.per_second.median},
          {"spread", result.per_second.spread},
          {"lone_ms", both(result.alone)},
          {"under_load_ms", both(result.under_load)},
          {"in_flood_ms", both(result.in_flood)}};
}

template <class Item>
Json describe(const std::vector<Item>& items) {
  Json rows = Json::array();
  for (const Item& item : items) rows.push_back(describe(item));
  return rows;
}

}  // namespace

std::string to_json(const BenchResults& results) {
  Json crossovers = Json::object();
  for (const Operation operation : {Operation::sign, Operation::verify}) {
    const std::optional<Crossover> crossover = find_crossover(results.files, operation);
    crossovers[std::string(name_of(operation))] =
        crossover ? Json{{"files", crossover->files}, {"extrapolated", crossover->extrapolated}} : Json();
  }
  const Json machine = {{"cpu", results.cpu},
                        {"processors", available_threads()},
                        {"gpu", results.gpu ? Json(*results.gpu) : Json()},
                        {"version", FALCONGPU_VERSION}};
  const Json document = {{"format", "falcongpu-bench/1"},
                         {"machine", machine},
                         {"results", describe(results.throughput)},
                         {"stages", describe(results.stages)},
                         {"sweeps", describe(results.sweeps)},
                         {"files", describe(results.files)},
                         {"bytes", describe(results.bytes)},
                         {"service", describe(results.service)},
                         {"gpu_wins_from", crossovers}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace falcongpu::cli
