#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {
namespace {

constexpr const char* kUsualSymbol = "falcongpu_public_key";

std::string macro_for(std::string symbol, std::string_view ending) {
  std::ranges::transform(symbol, symbol.begin(),
                         [](u8 letter) { return static_cast<char>(std::toupper(letter)); });
  return concat(symbol == "FALCONGPU_PUBLIC_KEY" && ending != "_COUNT" ? "FALCONGPU" : symbol, ending);
}

std::string comment_on(const PublicKey& key) {
  return concat("/* ", key.algorithm().name, " public key ", to_hex(key.fingerprint()), " */\n");
}

std::string definition_of(const PublicKey& key, const std::string& symbol) {
  constexpr std::size_t kBytesInALine = 16;
  std::string text = concat("#define ", macro_for(symbol, "_PADDED_SIGNATURE_SIZE "),
                            key.algorithm().sizes().padded_signature, "\n\nstatic const uint8_t ", symbol,
                            "[", key.encoded().size(), "] = {");
  for (std::size_t i = 0; i < key.encoded().size(); ++i)
    text += concat(i % kBytesInALine == 0 ? "\n    0x" : " 0x", to_hex(key.encoded().subspan(i, 1)), ",");
  return text + "\n};\n";
}

std::string header_for_several(const PublicKeys& keys, const std::string& symbol) {
  std::string text = "#include <stdint.h>\n\n";
  std::string rows;
  for (KeyIndex index = 0; index < keys.size(); ++index) {
    const std::string name = concat(symbol, "_", index);
    text += concat(comment_on(keys[index]), definition_of(keys[index], name), "\n");
    rows += concat("    {", name, ", sizeof ", name, ", ", macro_for(name, "_PADDED_SIGNATURE_SIZE"), "},\n");
  }
  return concat(text, "#define ", macro_for(symbol, "_COUNT"), " ", keys.size(), "\n\nstatic const struct ",
                symbol,
                "_row {\n  const uint8_t* key;\n  uint16_t key_size;\n  uint16_t padded_signature_size;\n} ",
                symbol, "_table[", keys.size(), "] = {\n", rows, "};\n");
}

}  // namespace

void print_c_array(const InspectOptions& options) {
  guard_secrets();
  KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
  PublicKeys keys;
  for (const std::string& path : options.paths) {
    for (const StoredKey& stored : read_key_file(path))
      keys.add(stored.is_secret() ? stored.open_secret(cipher).public_key() : stored.open_public());
  }
  require_falcon(keys.algorithms());
  const std::string symbol = options.symbol.value_or(kUsualSymbol);
  print_output(keys.size() == 1
                   ? concat(comment_on(keys[0]), "#include <stdint.h>\n\n", definition_of(keys[0], symbol))
                   : header_for_several(keys, symbol));
}

}  // namespace falcongpu::cli
