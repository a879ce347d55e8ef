#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/jobs/records.hpp"

namespace falcongpu::cli {

Exit run(const SignOptions& options) {
  SignRequest request = options.request;
  request.other_inputs = {options.password.file.value_or("")};
  Run run(Intent::sign, options.run, request, {request, options.run, {}, request.other_inputs});
  run.report().is_dry_run = request.dry_run;
  return run.carry_out([&] {
    guard_secrets();
    const SecretKeys keys = [&] {
      const KeySource source = gather_keys(options.run, KeyPart::secret_key);
      request.key_files = source.files;
      KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
      return open_secret_keys(source.keys, cipher, options.run.engine.threads);
    }();
    for (const std::string& path : request.key_files) warn_if_readable_by_others(path, run.report());
    run_job(options.run.engine, keys.algorithms(), options.run.quiet, run.report(), [&](Job& job) {
      if (options.run.records)
        return sign_records(*options.run.records, keys, request.key_mode, print_output, job);
      sign_files(request, keys, job);
    });
  });
}

}  // namespace falcongpu::cli
