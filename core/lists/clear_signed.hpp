// The text inside an OpenPGP clear-signed message, such as Debian's InRelease. No signature is checked.
#pragma once

#include <optional>
#include <string>

namespace falcongpu {

inline constexpr std::string_view kClearSignedStart = "-----BEGIN PGP SIGNED MESSAGE-----";

// Nothing unless `message` is one clear-signed message and nothing else. Blank lines take the place of the
// armour before the text, so that each line keeps its number.
std::optional<std::string> text_of_clear_signed(std::string_view message);

// Whether its text is `text`. As in OpenPGP, blanks at the ends of lines count for nothing.
bool clear_signs(std::string_view message, std::string_view text);

}  // namespace falcongpu
