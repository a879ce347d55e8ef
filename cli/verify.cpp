#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/records.hpp"
#include "core/lists/list_formats.hpp"

namespace falcongpu::cli {
namespace {

// Whoever forgets --checksums would take the good result for one about the downloads.
void note_list_checked_alone(const Selection& selection, Report& report) {
  if (selection.paths.size() != 1) return;
  const std::string& path = selection.paths.front();
  if (is_named_like_a_list(path) && !is_folder(path) && report.exit() == Exit::good)
    report.warnings.note(
        concat("only ", path, " itself was checked, not any files that it lists; --checksums checks those"));
}

void note_unsigned_set(const Scope& scope, Report& report) {
  if (!scope.layout.has_bundle() && scope.layout.beside != Beside::appended &&
      std::ranges::any_of(scope.selection.paths, is_folder))
    report.warnings.note(
        "a file deleted together with its signature goes unnoticed; a bundle (--bundle) protects the set");
}

}  // namespace

Exit run(const VerifyOptions& options) {
  std::vector<std::string> inputs = options.request.revoked_files;
  inputs.push_back(options.request.serial_file.value_or(""));
  Run run(Intent::verify, options.run, options.request,
          {options.request,
           options.run,
           {options.checksums.value_or(""), options.request.layout.bundle},
           inputs});
  return run.carry_out([&] {
    const PublicKeys keys =
        open_public_keys(gather_keys(options.run, KeyPart::public_key).keys, options.run.engine.threads);
    const bool keys_given = !options.run.key_paths.empty() || !options.run.key_variables.empty();
    const Trust trust = keys_given ? Trust::given_keys : Trust::each_records_own_key;
    run_job(options.run.engine, keys_given ? keys.algorithms() : every_falcon(), options.run.quiet,
            run.report(), [&](Job& job) {
              if (options.run.records)
                return verify_records(*options.run.records, trust, keys, print_output, job);
              if (options.checksums) return verify_checksums(*options.checksums, options.request, keys, job);
              verify_files(options.request, keys, job);
              note_list_checked_alone(options.request.selection, job.report);
              note_unsigned_set(options.request, job.report);
            });
  });
}

}  // namespace falcongpu::cli
