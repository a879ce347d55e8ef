// What a line says besides which file it is about, and how users write those values.
#pragma once

#include "core/base/time.hpp"
#include "core/keys/key.hpp"

namespace falcongpu {

using Serial = u64;
inline constexpr Serial kLargestSerial = (u64{1} << 53) - 1;  // which every JSON reader holds exactly

// For how long a signature is good: until a later serial is known, and until it expires.
struct Validity {
  std::optional<Serial> serial;
  std::optional<Time> expires;

  auto operator<=>(const Validity&) const = default;  // NOLINT(modernize-use-nullptr): a hidden 0
};

// The same for all that a run signs.
struct Terms {
  std::string note;
  Validity validity = {};

  auto operator<=>(const Terms&) const = default;  // NOLINT(modernize-use-nullptr): a hidden 0
};

// Appends ,"serial":42,"expires":"..." as far as they are there.
void append_validity_members(std::string& out, const Validity& validity);

// These throw an Error that names the value.
Serial serial_from(std::string_view text);
Fingerprint fingerprint_from(std::string_view text);
// A date, an RFC 3339 time, or "now".
Time moment_from(std::string_view text);
// A date, an RFC 3339 time, or a span from now.
Time expiry_from(std::string_view text);

}  // namespace falcongpu
