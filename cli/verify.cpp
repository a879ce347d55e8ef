#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/jobs/records.hpp"

namespace falcongpu::cli {

Exit run(const VerifyOptions& options) {
  Run run(Intent::verify, options.run, options.request.selection, {options.checksums.value_or("")});
  return run.carry_out([&] {
    const PublicKeys keys =
        open_public_keys(gather_keys(options.run, Half::open).keys, options.run.engine.threads);
    run.with_job(keys.size() == 0 ? PerDegree<bool>{{true, true}} : degrees_of(keys), [&](Job& job) {
      if (options.run.records) return verify_records(*options.run.records, keys, print_output, job);
      if (options.checksums) return verify_checksums(*options.checksums, options.request, keys, job);
      verify_files(options.request, keys, job);
    });
  });
}

}  // namespace falcongpu::cli
