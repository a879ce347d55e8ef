#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/secrets.hpp"
#include "core/jobs/key_chores.hpp"

namespace falcongpu::cli {

Exit run(const PublicKeyOptions& options) {
  const bool to_a_file = !output_descriptor(options.output);
  if (to_a_file) require_free_key_path(options.output);
  guard_secrets();
  KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
  const SecretBytes text = public_keys_in(options.path, cipher);
  if (to_a_file) {
    write_key_file(options.output, text, 0666);
  } else {
    write_named_output(options.output, Leftovers::keep, [&text](const Emit& emit) { emit(text_of(text)); });
  }
  return Exit::good;
}

Exit run(const KeyPasswordOptions& options) {
  guard_secrets();
  KeyCipher old_cipher([&options] { return get_password(options.password, Confirm::no); });
  const auto new_password = [&options] {
    return options.remove ? std::nullopt : std::optional(get_password(options.new_password, Confirm::yes));
  };
  Warnings warnings;
  const u64 keys = change_password(options.path, old_cipher, new_password, warnings);
  for (const Explanation& warning : warnings.all()) print_warning(warning);
  if (!options.quiet) {
    print_output(concat(options.remove ? "Removed" : "Set", " the password of ", counted(keys, "key"), " in ",
                        printable(options.path), "\n"));
  }
  return Exit::good;
}

}  // namespace falcongpu::cli
