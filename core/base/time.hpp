// Moments in UTC, to the second.
#pragma once

#include <chrono>
#include <optional>

#include "core/base/bytes.hpp"

namespace falcongpu {

// Kept as its text, 2027-03-01T00:00:00Z, which sorts as time does and is what gets signed.
class Time {
 public:
  static Time now();
  // Nothing outside the years 0 to 9999.
  static std::optional<Time> of(std::chrono::sys_seconds moment);
  // Only the very form that text() gives.
  static std::optional<Time> from_text(std::string_view text);
  // A date, which means its midnight in UTC, or an RFC 3339 time. A fraction of a second is dropped.
  static std::optional<Time> parse(std::string_view text);
  // As in mail and Debian's Release files: Sat, 06 Mar 2027 08:00:00 UTC.
  static std::optional<Time> from_rfc_2822(const std::string& text);

  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }
  auto operator<=>(const Time&) const = default;  // NOLINT(modernize-use-nullptr): a hidden 0

 private:
  std::array<char, 20> text_{};
};

// A number and one of s, m, h, d and w, such as 30d.
std::optional<std::chrono::seconds> parse_span(std::string_view text);

}  // namespace falcongpu
