#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/hints.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"
#include "core/formats/sidecar.hpp"
#include "core/stores/bundle_index.hpp"

namespace falcongpu::cli {
namespace {

std::string field(std::string_view label, std::string_view value) {
  return concat(padded(concat(label, ":"), 13), printable(value), "\n");
}

std::string describe_key(std::string_view type, const PublicKey& key) {
  return field("type", type) + field("algorithm", key.algorithm().name) +
         field("fingerprint", to_hex(key.fingerprint()));
}

void inspect_keys(const InspectOptions& options) {
  guard_secrets();
  const StoredKeys keys = read_key_file(options.path);
  KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
  for (const StoredKey& key : keys) {
    const bool encrypted = key.form == StoredKey::Form::encrypted_pkcs8;
    std::string text = &key == keys.data() ? "" : "\n";
    if (!key.is_secret()) {
      text += describe_key("public key", key.open_public());
    } else if (encrypted && !options.password.given()) {
      text +=
          field("type", "encrypted secret key") + field("fingerprint", "unknown without a password option");
    } else {
      text += describe_key(encrypted ? "encrypted secret key" : "secret key",
                           key.open_secret(cipher).public_key());
    }
    print_output(text);
  }
}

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
  std::string text = concat("/* ", key.algorithm().name, " public key ", to_hex(key.fingerprint()),
                            " */\n#include <stdint.h>\n\n", "#define FALCONGPU_PADDED_SIGNATURE_SIZE ",
                            key.algorithm().sizes().padded_signature,
                            "\n\nstatic const uint8_t falcongpu_public_key[", key.encoded().size(), "] = {");
  for (std::size_t i = 0; i < key.encoded().size(); ++i)
    text += concat(i % kBytesInALine == 0 ? "\n    0x" : " 0x", to_hex(key.encoded().subspan(i, 1)), ",");
  print_output(text + "\n};\n");
}

std::string describe_lines(const KeyLines& lines, bool is_bundle) {
  const BundleLine& first = *lines.in_order.front();
  const std::string whose = field("algorithm", first.algorithm->name) + field("key", to_hex(lines.key));
  if (is_bundle) {
    return whose + field("files", with_commas(lines.by_name.size())) +
           field("seals", with_commas(lines.in_order.size() - lines.by_name.size())) +
           field("note", *first.note) + field("structure", lines.fault.empty() ? "whole" : lines.fault);
  }
  return whose + field("kind", name_of(first.kind)) + field("name", first.name) +
         field("hash", name_of(first.digest.kind)) + field("digest", to_hex(first.digest.bytes())) +
         field("note", *first.note);
}

Exit inspect_lines(const std::string& path) {
  Progress progress;
  Warnings warnings;
  const BundleIndex index(NamedInput(path, NamedPipes::refuse), {available_threads(), progress, warnings});
  if (!index.fault().empty())
    throw usage_error(index.fault(), "inspect reads keys, sidecars, bundles and raw signatures");
  const bool is_bundle = std::ranges::any_of(
      index.keys(), [](const KeyLines& lines) { return lines.in_order.size() > 1 || lines.by_name.empty(); });
  std::string text =
      field("type", is_bundle ? "bundle" : "sidecar") + field("verified", "no; use falcongpu verify");
  for (const KeyLines& lines : index.keys()) text += "\n" + describe_lines(lines, is_bundle);
  print_output(text);
  return is_bundle &&
                 std::ranges::any_of(index.keys(), [](const KeyLines& lines) { return !lines.fault.empty(); })
             ? Exit::rejected
             : Exit::good;
}

}  // namespace

Exit run(const InspectOptions& options) {
  if (options.c_array) {
    print_c_array(options);
    return Exit::good;
  }
  // It may turn out to be a key.
  const InputFile file(options.path, Links::follow);
  SecretBytes start(kLongestSignature + 1);
  start.resize(
      read_some(file.descriptor(), {reinterpret_cast<char*>(start.data()), start.size()}, file.path()));
  if (const Algorithm* const algorithm = algorithm_of_signature(start)) {
    print_output(field("type", "raw signature") + field("algorithm", algorithm->name) +
                 field("size", concat(counted(start.size(), "byte"), start.back() == 0 ? ", padded" : "")) +
                 field("verified", "no; use falcongpu verify --raw"));
    return Exit::good;
  }
  if (options.path.ends_with(kRawEnding))
    throw usage_error(options.path + " is not a well-formed Falcon signature",
                      "fetch it again, or sign again");
  const std::string_view text = trimmed(without_bom(text_of(start)));
  if (text.starts_with('{') || (options.path.ends_with(kSidecarEnding) && !text.empty()))
    return inspect_lines(options.path);
  inspect_keys(options);
  return Exit::good;
}

}  // namespace falcongpu::cli
