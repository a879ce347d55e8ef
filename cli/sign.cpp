#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/jobs/records.hpp"

namespace falcongpu::cli {
namespace {

void sign_with_own_keys(const SignOptions& options, SignRequest& request, Report& report) {
  guard_secrets();
  const SecretKeys keys = unlock_keys(options.run, options.password, request.key_files);
  for (const std::string& path : request.key_files) warn_if_readable_by_others(path, report);
  run_job(options.run.engine, keys.algorithms(), options.run.quiet, report, [&](Job& job) {
    if (options.run.records)
      return sign_records(*options.run.records, keys, request.key_mode, print_output, job);
    sign_files(request, keys, job);
  });
}

void sign_through_service(const SignOptions& options, const SignRequest& request, Report& report) {
  const PublicKeys wanted =
      open_public_keys(gather_keys({options.signers_keys}, KeyPart::public_key).keys, 1);
  const std::unique_ptr<Signatory> service = signing_service(options.signer.value(), wanted, request.dry_run);
  run_job(options.run.engine, service->keys().algorithms(), options.run.quiet, report,
          [&](Job& job) { sign_files(request, *service, job); });
}

}  // namespace

Exit run(const SignOptions& options) {
  SignRequest request = options.request;
  request.other_inputs = options.signers_keys;
  request.other_inputs.insert(request.other_inputs.end(),
                              {options.password.file.value_or(""), options.signer.value_or("")});
  Run run(Intent::sign, options.run, request, {request, options.run, {}, request.other_inputs});
  run.report().is_dry_run = request.dry_run;
  return run.carry_out([&] {
    options.signer ? sign_through_service(options, request, run.report())
                   : sign_with_own_keys(options, request, run.report());
  });
}

}  // namespace falcongpu::cli
