#include "core/formats/damage.hpp"

#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

constexpr std::string_view kLineStart = R"({"format":"falcongpu/)";

bool is_other_text(std::string_view line) {
  // One that was cut short anywhere still starts as ours do.
  return !holds_lines(line) && !kLineStart.starts_with(line);
}

// Whether something stands before a signature's opening brace, or after its closing one.
bool encloses_signature(std::string_view line) {
  const std::size_t format = line.rfind(concat('"', kReservedPrefix));
  if (format == std::string_view::npos) return false;
  return line.rfind('{', format) != 0 ||
         line.substr(0, line.size() - 1).find("\"}") != std::string_view::npos;
}

// Whether it could be the end of one that a mailer or an editor has wrapped.
bool ends_signature(std::string_view line) { return line.ends_with('}') && !line.starts_with('{'); }

bool starts_later_format(std::string_view line) {
  if (!line.starts_with(kLineStart)) return false;
  line.remove_prefix(kLineStart.size() - kReservedPrefix.size());
  const std::string_view format = take_until(line, '"');
  return !kFormat1.starts_with(format) && format != kFormat2;
}

}  // namespace

void Damage::add(std::string_view line, const Error& error) {
  ++lines_;
  other_text_ += is_other_text(line) ? 1 : 0;
  may_hold_signature_ |= encloses_signature(line) || ends_signature(line) || starts_later_format(line);
  may_hide_lines_ |= error.code() == Code::unknown_format || line.size() > kLongestLine ||
                     line.find_first_of("\r\n") != std::string_view::npos || is_too_much();
}

void Damage::add(const Damage& other) {
  lines_ += other.lines_;
  other_text_ += other.other_text_;
  may_hold_signature_ |= other.may_hold_signature_;
  may_hide_lines_ |= other.may_hide_lines_;
}

bool Damage::needs_force(u64 good_lines) const {
  return may_hide_lines_ || may_hold_signature_ || 2 * other_text_ > good_lines + lines_;
}

}  // namespace falcongpu
