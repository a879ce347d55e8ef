#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"
#include "core/files/paths.hpp"

namespace falcongpu::cli {

Exit run(const KeygenOptions& options) {
  KeygenRequest request = options.request;
  if (options.names) {
    request.names = read_key_names(*options.names);
    request.count = request.names.size();
  }
  options.names ? require_free_folder_paths(request) : require_free_key_paths(request);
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
    KeyCipher* const wanted = options.password.given() ? &cipher : nullptr;
    if (options.names) return make_named_key_files(request, wanted, job);
    first = make_key_files(request, wanted, job);
  });
  for (const Explanation& warning : report.warnings.all()) print_warning(warning);
  if (options.quiet) return Exit::good;
  if (options.names) request.name = as_prefix(request.name) + "*";
  print_output(
      concat("Made ", counted(request.count, concat(request.algorithm->name, " key")), " (", report.backend,
             ", ", duration_text(stopwatch.seconds()), ")\nsecret:      ", printable(request.secret_path()),
             options.password.given() ? " (encrypted)" : " (not encrypted)",
             "\npublic:      ", printable(request.public_path()), "\n",
             request.count == 1 && !options.names ? concat("fingerprint: ", to_hex(first), "\n") : ""));
  return Exit::good;
}

}  // namespace falcongpu::cli
