#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {

Exit run(const KeygenOptions& options) {
  const KeygenRequest& request = options.request;
  require_free_key_paths(request);
  guard_secrets();
  SecretBytes password;
  if (options.password.given()) password = get_password(options.password, Confirm::yes);
  KeyCipher cipher([&password] { return password; });

  const Stopwatch stopwatch;
  EngineOptions engine = options.engine;
  engine.pace = Pace::back_end;
  Report report;
  Fingerprint first{};
  run_job(engine, {request.algorithm}, options.quiet, report, [&](Job& job) {
    first = make_key_files(request, options.password.given() ? &cipher : nullptr, job);
  });
  for (const Explanation& warning : report.warnings.all()) print_warning(warning);
  if (options.quiet) return Exit::good;
  print_output(concat("Made ", counted(request.count, concat(request.algorithm->name, " key")), " (",
                      report.backend, ", ", duration_text(stopwatch.seconds()),
                      ")\nsecret:      ", printable(request.secret_path()),
                      options.password.given() ? " (encrypted)" : " (not encrypted)",
                      "\npublic:      ", printable(request.public_path()), "\n",
                      request.count == 1 ? concat("fingerprint: ", to_hex(first), "\n") : ""));
  return Exit::good;
}

}  // namespace falcongpu::cli
