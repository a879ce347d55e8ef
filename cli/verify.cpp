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
    const bool keys_given = !options.run.key_paths.empty() || !options.run.key_variables.empty();
    const Trust trust = keys_given ? Trust::given_keys : Trust::each_records_own_key;
    run.with_job(keys_given ? degrees_of(keys) : PerDegree<bool>{{true, true}}, [&](Job& job) {
      if (options.run.records) return verify_records(*options.run.records, trust, keys, print_output, job);
      if (options.checksums) return verify_checksums(*options.checksums, options.request, keys, job);
      verify_files(options.request, keys, job);
    });
  });
}

}  // namespace falcongpu::cli
