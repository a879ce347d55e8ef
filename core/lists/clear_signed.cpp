#include "core/lists/clear_signed.hpp"

#include "core/base/text.hpp"

namespace falcongpu {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = take_until(text, '\n');
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

}  // namespace

bool clear_signs(std::string_view message, std::string_view text) {
  if (take_line(message) != "-----BEGIN PGP SIGNED MESSAGE-----") return false;
  std::string_view line;
  while (!(line = take_line(message)).empty()) {
    if (!line.starts_with("Hash: ") && !line.starts_with("Charset: ")) return false;
  }
  while ((line = take_line(message)) != "-----BEGIN PGP SIGNATURE-----") {
    const bool escaped = line.starts_with("- ");
    if (message.empty() || line.substr(escaped ? 2 : 0) != take_line(text)) return false;
  }
  while (!message.empty() && !line.starts_with("-----END ")) {
    line = take_line(message);
    if (line.starts_with("-----BEGIN ")) return false;
  }
  return line == "-----END PGP SIGNATURE-----" && trimmed(message).empty() && trimmed(text).empty();
}

}  // namespace falcongpu
