#include "core/base/time.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "core/base/text.hpp"

namespace falcongpu {
namespace {

using std::chrono::seconds;
using std::chrono::sys_seconds;

// A 0 in the pattern stands for any digit.
bool has_form(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(
      text, pattern, [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; });
}

int two_digits(std::string_view text, std::size_t at) { return 10 * (text[at] - '0') + (text[at + 1] - '0'); }

std::optional<sys_seconds> moment_in(std::string_view text) {
  if (!has_form(text, "0000-00-00T00:00:00Z")) return std::nullopt;
  const auto part = [text](std::size_t at) { return two_digits(text, at); };
  const auto date = std::chrono::year(100 * part(0) + part(2)) / part(5) / part(8);
  if (!date.ok() || part(11) > 23 || part(14) > 59 || part(17) > 59) return std::nullopt;
  return std::chrono::sys_days(date) + seconds(3600 * part(11) + 60 * part(14) + part(17));
}

// z, +01:00 or -01:00.
std::optional<seconds> offset_in(std::string_view zone) {
  if (zone == "z") return seconds(0);
  if (!(has_form(zone, "+00:00") || has_form(zone, "-00:00")) || two_digits(zone, 1) > 23 ||
      two_digits(zone, 4) > 59)
    return std::nullopt;
  return seconds((zone[0] == '-' ? -60 : 60) * (60 * two_digits(zone, 1) + two_digits(zone, 4)));
}

}  // namespace

Time Time::now() { return of(std::chrono::floor<seconds>(std::chrono::system_clock::now())).value(); }

std::optional<Time> Time::of(sys_seconds moment) {
  if (moment < moment_in("0000-01-01T00:00:00Z") || moment > moment_in("9999-12-31T23:59:59Z"))
    return std::nullopt;
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(day);
  const auto second = static_cast<int>((moment - day).count());
  std::array<char, 80> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02dZ", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), second / 3600,
                second / 60 % 60, second % 60);
  return from_text(text.data());
}

std::optional<Time> Time::from_text(std::string_view text) {
  if (!moment_in(text)) return std::nullopt;
  Time time;
  std::ranges::copy(text, time.text_.begin());
  return time;
}

std::optional<Time> Time::parse(std::string_view text) {
  constexpr std::size_t kDateSize = 10;
  constexpr std::size_t kClockEnd = 19;
  if (text.size() == kDateSize) return from_text(std::string(text) + "T00:00:00Z");
  std::string local = lower_case(text);
  if (local.size() <= kClockEnd || (local[kDateSize] != 't' && local[kDateSize] != ' ')) return std::nullopt;
  std::size_t zone = kClockEnd;
  if (local[zone] == '.') zone = local.find_first_not_of("0123456789", zone + 1);
  if (zone == kClockEnd + 1 || zone == std::string::npos) return std::nullopt;
  const std::optional<seconds> offset = offset_in(std::string_view(local).substr(zone));
  local.resize(kClockEnd);
  local[kDateSize] = 'T';
  if (local.ends_with(":59:60")) local.replace(kClockEnd - 2, 2, "59");  // a leap second
  const std::optional<sys_seconds> moment = moment_in(local + "Z");
  return moment && offset ? of(*moment - *offset) : std::nullopt;
}

std::optional<Time> Time::from_rfc_2822(const std::string& text) {
  std::tm parts{};
  const char* const rest = strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S ", &parts);
  if (rest == nullptr) return std::nullopt;
  const std::string zone = lower_case(rest);
  const std::optional<seconds> offset =
      offset_in(zone == "utc" || zone == "gmt" ? "z"
                : zone.size() == 5             ? zone.substr(0, 3) + ":" + zone.substr(3)
                                               : zone);
  const auto date = std::chrono::year(1900 + parts.tm_year) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!offset || !date.ok()) return std::nullopt;
  return of(std::chrono::sys_days(date) + seconds(3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec) -
            *offset);
}

std::optional<seconds> parse_span(std::string_view text) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr std::array<i64, kUnits.size()> kSeconds = {1, 60, 3600, 86'400, 604'800};
  constexpr u64 kBeyondAnyDate = u64{1} << 40;
  const std::size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const std::optional<u64> count = parse_number(text.substr(0, text.size() - 1));
  if (unit == std::string_view::npos || !count || *count > kBeyondAnyDate) return std::nullopt;
  return seconds(static_cast<i64>(*count) * kSeconds.at(unit));
}

}  // namespace falcongpu
