#include "core/formats/json.hpp"

#include <nlohmann/json.hpp>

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

// The library's own way to watch a parse searches the parent after every object, which takes quadratic time.
class WatchedParse final : public Json::json_sax_t {
 public:
  WatchedParse(std::string_view text, const JsonTaker& take) : text_(text), take_(take) {}

  Json run() {
    Json::sax_parse(text_, this);
    return std::move(top_);
  }

  bool null() override { return finish(nullptr); }
  bool boolean(bool value) override { return finish(value); }
  bool number_integer(number_integer_t value) override { return finish(value); }
  bool number_unsigned(number_unsigned_t value) override { return finish(value); }
  bool number_float(number_float_t value, const string_t& /*written*/) override { return finish(value); }
  bool string(string_t& value) override { return finish(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return begin(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return begin(Json::array()); }
  bool end_object() override { return end_array(); }

  bool key(string_t& name) override {
    if (open_.back().value.contains(name))
      throw Error(Code::malformed, concat("the member ", excerpt(name), " is repeated"));
    path_.back() = name;
    return true;
  }

  bool end_array() override {
    Open closed = std::move(open_.back());
    open_.pop_back();
    path_.pop_back();
    return finish(std::move(closed.value), kept_ - closed.kept_before);
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/, const Json::exception& error) override {
    if (dynamic_cast<const Json::parse_error*>(&error) == nullptr)
      throw Error(Code::malformed, "not valid JSON: a number is out of range");
    if (byte > text_.size()) throw Error(Code::malformed, "not valid JSON: it ends too soon");
    const std::string_view before = text_.substr(0, byte);
    const auto breaks = std::count(before.begin(), before.end(), '\n');
    throw Error(Code::malformed,
                concat("not valid JSON at ", breaks == 0 ? "" : concat("line ", breaks + 1, ", "), "column ",
                       before.size() - (before.rfind('\n') + 1)));
  }

 private:
  struct Open {
    Json value;
    u64 kept_before;
  };

  bool begin(Json container) {
    if (open_.size() == kDeepestJson)
      throw Error(Code::malformed, concat("JSON is nested more than ", kDeepestJson, " deep"));
    open_.push_back({std::move(container), kept_});
    path_.emplace_back();
    return true;
  }

  bool finish(Json value, u64 values_inside = 0) {
    if (take_ && take_(path_, value)) {
      kept_ -= values_inside;
    } else if (++kept_ > kMostJsonValues) {
      throw Error(Code::malformed,
                  concat("JSON holds more than ", with_commas(kMostJsonValues), " values at once"));
    } else if (open_.empty()) {
      top_ = std::move(value);
    } else if (open_.back().value.is_array()) {
      open_.back().value.push_back(std::move(value));
    } else {
      open_.back().value[path_.back()] = std::move(value);
    }
    return true;
  }

  std::string_view text_;
  const JsonTaker& take_;
  std::vector<Open> open_;
  std::vector<std::string> path_;
  Json top_;
  u64 kept_ = 0;
};

}  // namespace

Json parse_json(std::string_view text, const JsonTaker& take) {
  if (text.find('\0') != std::string_view::npos)
    throw Error(Code::malformed, "not valid JSON: it has NUL bytes");  // the parser would stop there
  return WatchedParse(text, take).run();
}

const std::string& string_member(const Json& object, const char* name) {
  const auto member = object.find(name);
  if (member == object.end()) throw Error(Code::malformed, concat("the member ", name, " is missing"));
  if (!member->is_string()) throw Error(Code::malformed, concat("the member ", name, " is not a string"));
  return member->get_ref<const std::string&>();
}

Bytes base64_member(const Json& object, const char* name) {
  std::optional<Bytes> bytes = from_base64(string_member(object, name));
  if (!bytes) throw Error(Code::malformed, concat("the member ", name, " is not base64"));
  return std::move(*bytes);
}

std::string name_member(const Json& object) {
  if (!object.contains("name_base64")) return string_member(object, "name");
  if (object.contains("name")) throw Error(Code::malformed, "it has both name and name_base64");
  return std::string(text_of(base64_member(object, "name_base64")));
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
