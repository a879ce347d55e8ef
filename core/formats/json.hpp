// JSON as every format here reads and writes it.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/base/bytes.hpp"

namespace falcongpu {

using Json = nlohmann::json;

inline constexpr std::size_t kDeepestJson = 64;
inline constexpr u64 kMostJsonValues = 10'000'000;

// The members that lead to a value. An array's items have an empty name.
using JsonPath = std::span<const std::string>;
// Takes a finished value, and says whether it is done with, which saves keeping it.
using JsonTaker = std::function<bool(JsonPath path, const Json& value)>;

// Throws an Error that gives the cause, also for a repeated member and past the limits above.
Json parse_json(std::string_view text, const JsonTaker& take = {});

// Throws unless the member is there and is a string.
const std::string& string_member(const Json& object, const char* name);
Bytes base64_member(const Json& object, const char* name);
// From name or name_base64.
std::string name_member(const Json& object);

// Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);
// "name":"...", or "name_base64":"..." where the name is not UTF-8.
void append_name_member(std::string& out, std::string_view name);

// Matches text that is exactly as we write it, a piece at a time. The general parser takes longer over one
// line than all else takes over a file. After the first mismatch everything fails.
class ExactScanner {
 public:
  explicit ExactScanner(std::string_view text) : rest_(text) {}

  // Skips `before`, which ends in the opening quote, and gives a string of plain ASCII without escapes.
  std::string_view string_after(std::string_view before);
  bool skip(std::string_view expected);
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool ends_with_only(std::string_view expected) const { return matched_ && rest_ == expected; }

 private:
  std::string_view rest_;
  bool matched_ = true;
};

}  // namespace falcongpu
