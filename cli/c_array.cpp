#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/hints.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {

void print_c_array(const InspectOptions& options) {
  constexpr std::size_t kBytesInALine = 16;
  guard_secrets();
  const StoredKeys keys = read_key_file(options.path);
  if (keys.size() != 1)
    throw usage_error(
        concat(options.path, " holds ", counted(keys.size(), "key"), ", and --c-array takes one"),
        "copy the key that you want into a file of its own");
  KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
  const PublicKey key =
      keys[0].is_secret() ? keys[0].open_secret(cipher).public_key() : keys[0].open_public();
  require_falcon({&key.algorithm()});
  std::string text = concat("/* ", key.algorithm().name, " public key ", to_hex(key.fingerprint()),
                            " */\n#include <stdint.h>\n\n", "#define FALCONGPU_PADDED_SIGNATURE_SIZE ",
                            key.algorithm().sizes().padded_signature,
                            "\n\nstatic const uint8_t falcongpu_public_key[", key.encoded().size(), "] = {");
  for (std::size_t i = 0; i < key.encoded().size(); ++i)
    text += concat(i % kBytesInALine == 0 ? "\n    0x" : " 0x", to_hex(key.encoded().subspan(i, 1)), ",");
  print_output(text + "\n};\n");
}

}  // namespace falcongpu::cli
