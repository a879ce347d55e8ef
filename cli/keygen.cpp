#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/progress_bar.hpp"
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
  PerDegree<bool> degrees;
  degrees[request.degree] = true;
  EngineOptions engine_options = options.engine;
  engine_options.pace = Pace::back_end;
  Engine engine(engine_options, degrees);
  Progress progress;
  const Fingerprint first = [&] {
    const ProgressBar bar(progress, !options.quiet);
    return make_key_files(request, options.password.given() ? &cipher : nullptr, engine, progress);
  }();
  if (!engine.fallback_reason().empty()) print_warning({"used the CPU instead: " + engine.fallback_reason()});
  if (options.quiet) return Exit::good;
  print_output(concat("Made ", counted(request.count, concat(name_of(request.degree), " key")), " (",
                      engine.backend_name(), ", ", duration_text(stopwatch.seconds()),
                      ")\nsecret:      ", printable(request.secret_path()),
                      options.password.given() ? " (encrypted)" : " (not encrypted)",
                      "\npublic:      ", printable(request.public_path()), "\n",
                      request.count == 1 ? concat("fingerprint: ", to_hex(first), "\n") : ""));
  return Exit::good;
}

}  // namespace falcongpu::cli
