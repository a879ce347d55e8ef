#include "core/formats/json.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace falcongpu {
namespace {

bool is_plain(std::string_view text) {
  u8 special = 0;  // no early exit, so that the loop runs in vectors
  for (const u8 byte : bytes_of(text))
    special |= static_cast<u8>(static_cast<i8>(byte) < 0x20) | static_cast<u8>(byte == '"') |
               static_cast<u8>(byte == '\\');
  return special == 0;
}

}  // namespace

Json parse_json(std::string_view text, const JsonTaker& take) {
  using Event = Json::parse_event_t;
  if (text.find('\0') != std::string_view::npos)
    throw Error("not valid JSON: it has NUL bytes");  // the parser would stop there
  std::vector<std::set<std::string>> members;
  const auto watch = [&](int depth, Event event, Json& value) {
    if (depth > kDeepestJson) throw Error(concat("JSON is nested more than ", kDeepestJson, " deep"));
    if (event == Event::object_start) members.emplace_back();
    if (event == Event::object_end) members.pop_back();
    if (event == Event::key && !members.back().insert(value.get<std::string>()).second) {
      throw Error(concat("the member ", excerpt(value.get<std::string>()), " is repeated"));
    }
    const bool finished = event == Event::value || event == Event::object_end || event == Event::array_end;
    return !(finished && take && take(depth, value));
  };
  try {
    return Json::parse(text, watch);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    const auto breaks = std::count(before.begin(), before.end(), '\n');
    if (error.byte > text.size()) throw Error("not valid JSON: it ends too soon");
    throw Error(concat("not valid JSON at ", breaks == 0 ? "" : concat("line ", breaks + 1, ", "), "column ",
                       before.size() - (before.rfind('\n') + 1)));
  } catch (const Json::exception&) {
    throw Error("not valid JSON: a number is out of range");
  }
}

const std::string& string_member(const Json& object, const char* name) {
  const auto member = object.find(name);
  if (member == object.end()) throw Error(concat("the member ", name, " is missing"));
  if (!member->is_string()) throw Error(concat("the member ", name, " is not a string"));
  return member->get_ref<const std::string&>();
}

Bytes base64_member(const Json& object, const char* name) {
  std::optional<Bytes> bytes = from_base64(string_member(object, name));
  if (!bytes) throw Error(concat("the member ", name, " is not base64"));
  return std::move(*bytes);
}

void append_json_string(std::string& out, std::string_view text) {
  if (is_plain(text)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
}

void append_name_member(std::string& out, std::string_view name) {
  if (is_utf8(name)) {
    out += R"("name":)";
    append_json_string(out, name);
  } else {
    out += R"("name_base64":")";
    append_base64(out, bytes_of(name));
    out += '"';
  }
}

bool ExactScanner::skip(std::string_view expected) {
  matched_ = matched_ && rest_.starts_with(expected);
  if (matched_) rest_.remove_prefix(expected.size());
  return matched_;
}

std::string_view ExactScanner::string_after(std::string_view before) {
  if (!skip(before)) return {};
  const std::string_view value = rest_.substr(0, rest_.find('"'));
  matched_ = value.size() < rest_.size() && is_plain(value);
  if (matched_) rest_.remove_prefix(value.size() + 1);
  return value;
}

}  // namespace falcongpu
