#include "core/formats/record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/formats/json.hpp"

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

// The first value or member name in valid JSON, as written. A parser would round 1e400 or a 30-digit id.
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

std::string_view id_in(std::string_view object) {
  object.remove_prefix(object.find('{') + 1);
  while (true) {
    const bool is_id = Json::parse(take_value(object)) == "id";
    const std::string_view value = take_value(object);
    if (is_id) return value;
  }
}

// The members in the documented order, spaced as we or Python write them, with a whole number or a plain
// string for the id.
bool parse_usual(std::string_view line, Record& record) {
  const bool spaced = line.starts_with(R"({"id": )");
  const std::string_view after_name = spaced ? R"(": ")" : R"(":")";
  ExactScanner scanner(line);
  if (!scanner.skip(spaced ? R"({"id": )" : R"({"id":)")) return false;
  std::string_view id = scanner.rest();
  if (id.starts_with('"')) {
    id = id.substr(0, scanner.string_after("\"").size() + 2);
  } else {
    id = id.substr(0, id.find_first_not_of("0123456789"));
    if (id.empty() || id.size() > 19 || (id.size() > 1 && id.front() == '0')) return false;
    scanner.skip(id);
  }
  RecordMembers members;
  for (std::size_t i = 0; i < kMembers.size(); ++i) {
    ExactScanner ahead = scanner;
    if (!ahead.skip(spaced ? R"(, ")" : R"(,")") || !ahead.skip(kMembers[i])) continue;
    members[i] = ahead.string_after(after_name);
    scanner = ahead;
  }
  if (!scanner.ends_with_only("}")) return false;
  record.id = id;
  fill(members, record);
  return true;
}

}  // namespace

void parse_record(std::string_view line, Record& record) {
  if (line.size() > kLongestRecord) throw Error(Code::malformed, "the line is longer than 16 MiB");
  if (!parse_usual(line, record)) parse_record_generally(line, record);
}

void parse_record_generally(std::string_view line, Record& record) {
  const Json object = parse_json(line);
  if (!object.is_object()) throw Error(Code::malformed, "not a JSON object");
  if (object.contains("id")) record.id = id_in(line);
  RecordMembers members;
  for (std::size_t i = 0; i < kMembers.size(); ++i) {
    if (object.contains(kMembers[i])) members[i] = string_member(object, kMembers[i]);
  }
  fill(members, record);
}

}  // namespace falcongpu
