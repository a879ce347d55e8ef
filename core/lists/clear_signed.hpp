// The text inside an OpenPGP clear-signed message, such as Debian's InRelease. No signature is checked.
#pragma once

#include <string_view>

namespace falcongpu {

// Whether `message` is one clear-signed message and nothing else, and its text is `text`. As in OpenPGP,
// blanks at the ends of lines count for nothing.
bool clear_signs(std::string_view message, std::string_view text);

}  // namespace falcongpu
