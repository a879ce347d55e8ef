// What every job is given. Several may run at once, on one engine or on several.
#pragma once

#include "core/cpu/vector_unit.hpp"
#include "core/engine/engine.hpp"
#include "core/jobs/report.hpp"

namespace falcongpu {

struct Job : Context {
  Job(Engine& its_engine, Progress& its_progress, Report& its_report, StopSource its_stop = {})
      : Context{its_engine.threads(), its_progress, its_report.warnings, std::move(its_stop)},
        engine(its_engine),
        report(its_report) {
    sha256_lanes = cpu::usable_sha256_lanes();
  }

  Engine& engine;
  Report& report;

  // For a job with an engine of its own. However the work ends, the report says which back end it used.
  void run(const std::function<void()>& work);

  // For threads that will use the back end.
  [[nodiscard]] Context on_backend() const {
    Context context = *this;
    context.private_descriptors &= !engine.backend().uses_descriptors();
    return context;
  }

  // Lists the files into the report, and returns the rest. `each` is the work that one file will bring.
  Listing list(const Scope& scope, ListingOptions options, const Workload& each);
  // Throws if no shard of the job has a file, which would otherwise look like success.
  void require_some_files(const Selection& selection, Intent intent) const;

  // The places of the entries that pass a quick test.
  template <class Test>
  [[nodiscard]] std::vector<std::size_t> find_entries(Test test) const {
    return places_where(report.entries.size(), threads,
                        [&](std::size_t at) { return test(report.entries[at]); });
  }
};

}  // namespace falcongpu
