#include "core/formats/damage.hpp"

#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

bool is_other_text(std::string_view line) {
  // One that was cut short anywhere still starts as ours do.
  return !holds_lines(line) && !std::string_view(R"({"format":"falcongpu/)").starts_with(line);
}

// Whether something stands before a signature's opening brace, or after its closing one.
bool encloses_signature(std::string_view line) {
  const std::size_t format = line.rfind(concat('"', kReservedPrefix));
  if (format == std::string_view::npos) return false;
  return line.rfind('{', format) != 0 ||
         line.substr(0, line.size() - 1).find("\"}") != std::string_view::npos;
}

}  // namespace

void Damage::add(std::string_view line, const Error& error) {
  ++lines_;
  other_text_ += is_other_text(line) ? 1 : 0;
  encloses_signature_ |= encloses_signature(line);
  may_hide_lines_ |= error.code() == Code::unknown_format || line.size() > kLongestLine ||
                     line.find_first_of("\r\n") != std::string_view::npos || is_too_much();
}

void Damage::add(const Damage& other) {
  lines_ += other.lines_;
  other_text_ += other.other_text_;
  encloses_signature_ |= other.encloses_signature_;
  may_hide_lines_ |= other.may_hide_lines_;
}

bool Damage::needs_force(u64 good_lines) const {
  return may_hide_lines_ || encloses_signature_ || 2 * other_text_ > good_lines + lines_;
}

}  // namespace falcongpu
