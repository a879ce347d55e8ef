#include <algorithm>
#include <variant>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/hints.hpp"
#include "cli/secrets.hpp"
#include "core/base/text.hpp"
#include "core/formats/json.hpp"
#include "core/formats/sidecar.hpp"
#include "core/stores/appended_store.hpp"
#include "core/stores/bundle_index.hpp"

namespace falcongpu::cli {
namespace {

constexpr const char* kWhatIsRead = "inspect reads keys, sidecars, bundles, raw signatures and signed images";

struct Field {
  std::string_view label;
  std::variant<std::string, u64, bool, std::nullptr_t> value;
  std::string for_people = {};  // where they need more than the value
};
using Fields = std::vector<Field>;

// The file as a whole, and each key in it.
struct Description {
  Fields whole;
  std::vector<Fields> keys;
  Exit exit = Exit::good;
};

std::string as_text(const Fields& fields) {
  std::string text;
  for (const Field& field : fields) {
    const auto* const words = std::get_if<std::string>(&field.value);
    const std::string value = !field.for_people.empty() ? field.for_people
                              : words != nullptr        ? *words
                                                        : with_commas(std::get<u64>(field.value));
    text += concat(padded(concat(field.label, ":"), 13), printable(value), "\n");
  }
  return text;
}

std::string as_text(const Description& description) {
  std::string text = as_text(description.whole);
  for (const Fields& key : description.keys) text += concat(text.empty() ? "" : "\n", as_text(key));
  return text;
}

void append_members(std::string& out, const Fields& fields) {
  for (const auto& [label, value, for_people] : fields) {
    if (out.back() != '{') out += ',';
    if (label == "name") {
      append_name_member(out, std::get<std::string>(value));
      continue;
    }
    out += concat('"', label, "\":");
    if (const auto* const words = std::get_if<std::string>(&value)) append_json_string(out, *words);
    if (const auto* const number = std::get_if<u64>(&value)) out += std::to_string(*number);
    if (const auto* const truth = std::get_if<bool>(&value)) out += *truth ? "true" : "false";
    if (std::holds_alternative<std::nullptr_t>(value)) out += "null";
  }
}

std::string as_json(const Description& description) {
  std::string out = R"({"format":"falcongpu-inspect/1")";
  append_members(out, description.whole.empty() ? Fields{{"type", std::string("keys")}} : description.whole);
  out += R"(,"keys":[)";
  for (const Fields& key : description.keys) {
    append_members(out += out.back() == '[' ? "\n{" : ",\n{", key);
    out += '}';
  }
  return out + "]}\n";
}

Description describe_keys(const InspectOptions& options) {
  guard_secrets();
  KeyCipher cipher([&options] { return get_password(options.password, Confirm::no); });
  Description description;
  for (const StoredKey& stored : read_key_file(options.paths.front())) {
    const bool encrypted = stored.form == StoredKey::Form::encrypted_pkcs8;
    const std::string type = encrypted            ? "encrypted secret key"
                             : stored.is_secret() ? "secret key"
                                                  : "public key";
    if (encrypted && !options.password.given()) {
      description.keys.push_back(
          {{"type", type}, {"fingerprint", nullptr, "unknown without a password option"}});
      continue;
    }
    const PublicKey key = stored.is_secret() ? stored.open_secret(cipher).public_key() : stored.open_public();
    description.keys.push_back({{"type", type},
                                {"algorithm", std::string(key.algorithm().name)},
                                {"fingerprint", to_hex(key.fingerprint())}});
  }
  return description;
}

Fields describe_lines_of(const KeyLines& lines, bool is_bundle) {
  const BundleLine& first = *lines.in_order.front();
  Fields fields = {{"algorithm", std::string(first.algorithm->name)}, {"key", to_hex(lines.key)}};
  if (is_bundle) {
    fields.insert(fields.end(), {{"files", u64{lines.by_name.size()}},
                                 {"seals", u64{lines.in_order.size() - lines.by_name.size()}}});
  } else {
    fields.insert(fields.end(), {{"kind", std::string(name_of(first.kind))},
                                 {"name", std::string(first.name)},
                                 {"hash", std::string(name_of(first.digest.kind))},
                                 {"digest", to_hex(first.digest.bytes())}});
  }
  const auto& [serial, expires] = lines.terms().validity;
  fields.push_back({"note", lines.terms().note});
  if (serial) fields.push_back({"serial", *serial, std::to_string(*serial)});
  if (expires) fields.push_back({"expires", std::string(expires->text())});
  if (is_bundle) fields.push_back({"structure", lines.fault.empty() ? "whole" : lines.fault});
  return fields;
}

Description describe_lines(const std::string& path) {
  Progress progress;
  Warnings warnings;
  const BundleIndex index(NamedInput(path, NamedPipes::refuse), {available_threads(), progress, warnings});
  if (!index.fault().empty()) throw usage_error(index.fault(), kWhatIsRead);
  const bool is_bundle = std::ranges::any_of(
      index.keys(), [](const KeyLines& lines) { return lines.in_order.size() > 1 || lines.by_name.empty(); });
  Description description = {{{"type", std::string(is_bundle ? "bundle" : "sidecar")},
                              {"verified", false, "no; use falcongpu verify"}}};
  for (const KeyLines& lines : index.keys()) {
    description.keys.push_back(describe_lines_of(lines, is_bundle));
    if (is_bundle && !lines.fault.empty()) description.exit = Exit::rejected;
  }
  return description;
}

Description describe_file(const InspectOptions& options) {
  if (options.paths.front() == "-") refuse_stream("-");
  // It may turn out to be a key.
  const InputFile file(options.paths.front(), Links::follow);
  SecretBytes start(kLongestSignature + 1);
  start.resize(
      read_some(file.descriptor(), {reinterpret_cast<char*>(start.data()), start.size()}, file.path()));
  if (const Algorithm* const algorithm = algorithm_of_signature(start)) {
    return {{{"type", std::string("raw signature")},
             {"algorithm", std::string(algorithm->name)},
             {"size", u64{start.size()},
              concat(counted(start.size(), "byte"), start.back() == 0 ? ", padded" : "")},
             {"verified", false, "no; use falcongpu verify --raw"}}};
  }
  if (ends_in_signature(file)) {
    return {{{"type", std::string("signed image")},
             {"size", file.size(), counted(file.size(), "byte")},
             {"verified", false, "no; use falcongpu verify --raw --appended"}}};
  }
  if (options.paths.front().ends_with(kRawEnding))
    throw usage_error(options.paths.front() + " is not a well-formed Falcon signature",
                      "fetch it again, or sign again");
  const std::string_view text = trimmed(without_bom(text_of(start)));
  const bool has_lines =
      text.starts_with('{') || (options.paths.front().ends_with(kSidecarEnding) && !text.empty());
  if (has_lines) return describe_lines(file.path());
  try {
    return describe_keys(options);
  } catch (const Error& error) {
    const bool is_meant_as_key =
        file.path().ends_with(".key") || file.path().ends_with(".pub") || may_hold_keys(file.path());
    if (is_meant_as_key || (error.code() != Code::not_a_key && error.code() != Code::key_damaged)) throw;
    throw usage_error(file.path() + " is not a Falcon key, a signature or a signed image", kWhatIsRead);
  }
}

}  // namespace

Exit run(const InspectOptions& options) {
  if (options.c_array) {
    print_c_array(options);
    return Exit::good;
  }
  const Description description = describe_file(options);
  print_output(options.json ? as_json(description) : as_text(description));
  return description.exit;
}

}  // namespace falcongpu::cli
