#include "core/formats/record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/formats/line.hpp"

namespace falcongpu {
namespace {

constexpr std::array<const char*, 4> kMembers = {"key", "public_key", "message", "sig"};
using RecordMembers = std::array<std::optional<std::string_view>, kMembers.size()>;

void fill(const RecordMembers& members, Record& record) {
  if (members[0] && !from_hex(*members[0], record.key.emplace()))
    throw Error(Code::malformed, "the key is not 64 hex digits");
  const std::array<std::optional<Bytes>*, 3> encoded = {&record.public_key, &record.message,
                                                        &record.signature};
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    const std::optional<std::string_view>& text = members[i + 1];
    if (text && !(*encoded[i] = from_base64(*text)))
      throw Error(Code::malformed, concat("the member ", kMembers[i + 1], " is not base64"));
  }
}

// The first value or member name in valid JSON, as written.
std::string_view take_value(std::string_view& json) {
  int depth = 0;
  bool quoted = false;
  std::size_t end = 0;
  for (; end < json.size(); ++end) {
    const char c = json[end];
    if (quoted && c == '\\') ++end;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (depth == 0 && (c == ',' || c == ':' || c == '}')) break;
    depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
  }
  const std::string_view value = trimmed(json.substr(0, end));
  json.remove_prefix(std::min(end + 1, json.size()));
  return value;
}

bool parse_usual(std::string_view line, Record& record) {
  UsualMembers usual(line);
  RecordMembers members;
  for (std::size_t i = 0; i < kMembers.size(); ++i) members[i] = usual.text(kMembers[i]);
  if (!usual.are_all()) return false;
  record.id = usual.id();
  fill(members, record);
  return true;
}

}  // namespace

std::string_view id_as_written(std::string_view object) {
  object.remove_prefix(object.find('{') + 1);
  while (true) {
    const bool is_id = Json::parse(take_value(object)) == "id";
    const std::string_view value = take_value(object);
    if (is_id) return value;
  }
}

UsualMembers::UsualMembers(std::string_view line)
    : scanner_(line), is_spaced_(line.starts_with(R"({"id": )")) {
  if (!scanner_.skip(is_spaced_ ? R"({"id": )" : R"({"id":)")) return;
  const std::string_view rest = scanner_.rest();
  id_ = rest.starts_with('"') ? rest.substr(0, scanner_.string_after("\"").size() + 2) : take_number();
}

std::optional<std::string_view> UsualMembers::take_number() {
  const std::string_view digits = scanner_.rest().substr(0, scanner_.rest().find_first_not_of("0123456789"));
  if (digits.empty() || digits.size() > 19 || (digits.size() > 1 && digits.front() == '0'))
    return std::nullopt;
  scanner_.skip(digits);
  return digits;
}

bool UsualMembers::skip_name(std::string_view name) {
  ExactScanner ahead = scanner_;
  if (!ahead.skip(is_spaced_ ? R"(, ")" : R"(,")") || !ahead.skip(name) ||
      !ahead.skip(is_spaced_ ? R"(": )" : R"(":)"))
    return false;
  scanner_ = ahead;
  return true;
}

std::optional<std::string_view> UsualMembers::text(std::string_view name) {
  return skip_name(name) ? std::optional(scanner_.string_after("\"")) : std::nullopt;
}

std::optional<std::string_view> UsualMembers::number(std::string_view name) {
  if (!skip_name(name)) return std::nullopt;
  const std::optional<std::string_view> digits = take_number();
  if (!digits) id_.reset();
  return digits;
}

const Bytes& required_member(const std::optional<Bytes>& member, std::string_view name) {
  if (!member) throw Error(Code::malformed, concat("the member ", name, " is missing"));
  return *member;
}

const Bytes& raw_message_in(const Record& record) {
  const Bytes& message = required_member(record.message, "message");
  if (text_of(message).starts_with(kReservedPrefix)) {
    throw Error(Code::malformed, concat("a message may not start with ", kReservedPrefix,
                                        ", or it could pass for a signature line"));
  }
  return message;
}

std::optional<Fingerprint> fingerprint_in(const Record& record) {
  if (!record.public_key) return record.key;
  const Fingerprint of_public_key = fingerprint_of(*record.public_key);
  if (record.key && *record.key != of_public_key)
    throw Error(Code::malformed, "key is not the fingerprint of public_key");
  return of_public_key;
}

void parse_record(std::string_view line, Record& record) {
  if (line.size() > kLongestRecord) throw Error(Code::malformed, "the line is longer than 16 MiB");
  if (!parse_usual(line, record)) parse_record_generally(line, record);
}

void parse_record_generally(std::string_view line, Record& record) {
  const Json object = parse_json(line);
  if (!object.is_object()) throw Error(Code::malformed, "not a JSON object");
  if (object.contains("id")) record.id = id_as_written(line);
  RecordMembers members;
  for (std::size_t i = 0; i < kMembers.size(); ++i) {
    if (object.contains(kMembers[i])) members[i] = string_member(object, kMembers[i]);
  }
  fill(members, record);
}

}  // namespace falcongpu
