#include "core/formats/trust_files.hpp"

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/formats/json.hpp"

namespace falcongpu {
namespace {

constexpr std::string_view kSerialsFormat = "falcongpu-serials/1";

std::string_view utf8_text(std::string_view text, const std::string& origin) {
  if (looks_like_utf16(text)) throw Error(Code::utf16, origin + ": the file is UTF-16");
  return without_bom(text);
}

}  // namespace

// A stray CR ends a line too, or a comment could hide the fingerprint that an editor shows after it.
std::set<Fingerprint> parse_revoked(std::string_view text, const std::string& origin) {
  std::set<Fingerprint> revoked;
  text = utf8_text(text, origin);
  const char ending = line_ending_in(text);
  for (u64 number = 1; !text.empty(); ++number) {
    for (std::string_view row = take_until(text, ending); !row.empty();) {
      std::string_view line = take_until(row, '\r');
      line = trimmed(without_bom(take_until(line, '#')));
      try {
        if (!line.empty()) revoked.insert(fingerprint_from(line));
      } catch (const Error& error) {
        throw Error(Code::revoked_list_damaged, concat(origin, ":", number, ": ", error.what()));
      }
    }
  }
  return revoked;
}

Serials parse_serials(std::string_view text, const std::string& origin) {
  text = utf8_text(text, origin);
  try {
    if (trimmed(text).empty()) throw Error(Code::malformed, "it is empty");
    const Json object = parse_json(text);
    if (const std::string& format = string_member(object, "format"); format != kSerialsFormat)
      throw Error(Code::malformed, "its format is " + excerpt(format));
    if (!object.contains("serials") || !object["serials"].is_object())
      throw Error(Code::malformed, "it has no object named serials");
    Serials serials;
    for (const auto& [key, serial] : object["serials"].items()) {
      Serial& highest = serials[fingerprint_from(key)];
      highest = std::max(highest, serial_from(serial.dump()));
    }
    return serials;
  } catch (const Error& error) {
    throw Error(Code::serial_file_damaged,
                concat(origin, " cannot be read as a file of serials: ", error.what()));
  }
}

std::string format_serials(const Serials& serials) {
  Json by_key = Json::object();
  for (const auto& [key, serial] : serials) by_key[to_hex(key)] = serial;
  return Json{{"format", kSerialsFormat}, {"serials", by_key}}.dump(2) + "\n";
}

}  // namespace falcongpu
