#include "core/lists/clear_signed.hpp"

#include "core/base/text.hpp"

namespace falcongpu {
namespace {

std::string_view take_line(std::string_view& text, char ending = '\n') {
  const std::string_view line = take_until(text, ending);
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

}  // namespace

std::optional<std::string> text_of_clear_signed(std::string_view message) {
  message = without_bom(message);
  const char ending = line_ending_in(message);
  std::string text;
  std::string_view line;
  for (; line.empty() && !message.empty(); text += '\n') line = take_line(message, ending);
  if (line != kClearSignedStart) return std::nullopt;
  for (text += '\n'; !(line = take_line(message, ending)).empty(); text += '\n') {
    if (!line.starts_with("Hash: ") && !line.starts_with("Charset: ")) return std::nullopt;
  }
  while ((line = take_line(message, ending)) != "-----BEGIN PGP SIGNATURE-----") {
    if (message.empty()) return std::nullopt;
    text.append(line.substr(line.starts_with("- ") ? 2 : 0)).append(1, '\n');
  }
  while (!message.empty() && !line.starts_with("-----END ")) {
    line = take_line(message, ending);
    if (line.starts_with("-----BEGIN ")) return std::nullopt;
  }
  if (line != "-----END PGP SIGNATURE-----" || !trimmed(message).empty()) return std::nullopt;
  return text;
}

bool clear_signs(std::string_view message, std::string_view text) {
  const std::optional<std::string> inner = text_of_clear_signed(message);
  if (!inner) return false;
  std::string_view rest = trimmed(*inner);
  text = trimmed(without_bom(text));
  for (const char ending = line_ending_in(text); !rest.empty() || !text.empty();) {
    if (take_line(rest) != take_line(text, ending)) return false;
  }
  return true;
}

}  // namespace falcongpu
