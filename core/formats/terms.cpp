#include "core/formats/terms.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace falcongpu {
namespace {

constexpr std::string_view kTimeForms = "a date such as 2027-03-01, a time such as 2027-03-01T12:00:00Z, or ";

[[noreturn]] void refuse_value(std::string_view text, std::string_view wanted) {
  throw Error(Code::usage, concat(excerpt(text), " is not ", wanted));
}

}  // namespace

void append_validity_members(std::string& out, const Validity& validity) {
  if (validity.serial) out.append(R"(,"serial":)").append(std::to_string(*validity.serial));
  if (validity.expires) out.append(R"(,"expires":")").append(validity.expires->text()).append(1, '"');
}

Serial serial_from(std::string_view text) {
  const std::optional<u64> number = parse_number(text);
  if (!number || *number > kLargestSerial)
    refuse_value(text, concat("a whole number from 0 to ", kLargestSerial));
  return *number;
}

Fingerprint fingerprint_from(std::string_view text) {
  Fingerprint fingerprint{};
  if (!from_hex(text, fingerprint)) refuse_value(text, "a whole fingerprint, which has 64 hex digits");
  return fingerprint;
}

Time moment_from(std::string_view text) {
  const std::optional<Time> moment = lower_case(text) == "now" ? Time::now() : Time::parse(text);
  if (!moment) refuse_value(text, concat(kTimeForms, "now"));
  return *moment;
}

Time expiry_from(std::string_view text) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const std::optional<std::chrono::seconds> span = parse_span(text);
  const std::optional<Time> expiry = span ? Time::of(now + *span) : Time::parse(text);
  if (!expiry) refuse_value(text, concat(kTimeForms, "a span such as 12h or 30d, before the year 10000"));
  if (expiry <= Time::of(now))
    throw Error(Code::usage, concat("the expiry ", excerpt(text), " has already passed"));
  return *expiry;
}

}  // namespace falcongpu
