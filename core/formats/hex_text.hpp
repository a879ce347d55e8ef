// Firmware written as text, which a programmer turns into other bytes before it flashes them.
#pragma once

#include "core/base/text.hpp"

namespace falcongpu {

enum class HexText : u8 { none, intel_hex, s_records };

// By the start of a file.
inline HexText hex_text_in(std::string_view start) {
  constexpr std::size_t kShortestRecord = 10;
  start = trimmed(without_bom(start));
  const std::string_view line = trimmed(take_until(start, line_ending_in(start)));
  if (line.size() < kShortestRecord || !is_hex(line.substr(1))) return HexText::none;
  return line.front() == ':' ? HexText::intel_hex : line.front() == 'S' ? HexText::s_records : HexText::none;
}

}  // namespace falcongpu
