#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/bundle_index.hpp"

namespace falcongpu::cli {
namespace {

std::string field(std::string_view label, std::string_view value) {
  return concat(padded(concat(label, ":"), 13), printable(value), "\n");
}

std::string describe_key(std::string_view type, const PublicKey& key) {
  return field("type", type) + field("algorithm", name_of(key.degree())) +
         field("fingerprint", to_hex(key.fingerprint()));
}

void inspect_keys(const InspectOptions& options) {
  forbid_core_dumps();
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

std::string describe_lines(const KeyLines& lines, bool is_bundle) {
  const BundleLine& first = *lines.in_order.front();
  const std::string whose = field("algorithm", name_of(first.degree)) + field("key", to_hex(lines.key));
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
  Engine engine({BackendChoice::cpu}, {});
  Progress progress;
  Report report;
  Job job = {engine, progress, report};
  const PublicKeys none;
  Verifier verifier(engine.backend(), none, {});
  const BundleIndex index(NamedInput(path, NamedPipes::refuse), none, verifier, job);
  if (!index.fault().empty())
    throw Error(index.fault(), "inspect reads keys, sidecars, bundles and raw signatures");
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
  const Bytes start = read_raw_signature(InputFile(options.path, Links::follow).path()).value_or(Bytes());
  if (const std::optional<Degree> degree = degree_of_signature(start)) {
    print_output(field("type", "raw signature") + field("algorithm", name_of(*degree)) +
                 field("size", concat(counted(start.size(), "byte"), start.back() == 0 ? ", padded" : "")) +
                 field("verified", "no; use falcongpu verify --raw"));
    return Exit::good;
  }
  if (options.path.ends_with(kRawEnding))
    throw Error(options.path + " is not a well-formed Falcon signature", "fetch it again, or sign again");
  const std::string_view text = trimmed(without_bom(text_of(start)));
  if (text.starts_with('{') || (options.path.ends_with(kSidecarEnding) && !text.empty()))
    return inspect_lines(options.path);
  inspect_keys(options);
  return Exit::good;
}

}  // namespace falcongpu::cli
