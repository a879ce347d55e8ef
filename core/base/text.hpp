// Bytes as text, and text as people save it.
#pragma once

#include <optional>

#include "core/base/bytes.hpp"

namespace falcongpu {

void append_hex(std::string& out, ByteView bytes);
std::string to_hex(ByteView bytes);
// Either case. False unless `hex` has exactly two digits for each byte of `out`.
bool from_hex(std::string_view hex, std::span<u8> out);
bool is_hex(std::string_view text);

void append_base64(std::string& out, ByteView bytes);
// Padded base64 with nothing else in it.
std::optional<Bytes> from_base64(std::string_view text);
// The same into three bytes of room for every four digits. Gives the size.
std::optional<std::size_t> decode_base64(std::string_view text, std::span<u8> room);

bool is_utf8(std::string_view text);

// Safe to show on a terminal: controls, invisible formatting and stray bytes become \xNN.
std::string printable(std::string_view text);

// One word for a POSIX shell.
std::string shell_word(std::string_view text);

// In quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

// Removes and returns what comes before the first `separator`, which goes too; everything if there is none.
std::string_view take_until(std::string_view& text, char separator);

// By its byte-order mark, or the NULs between ASCII letters.
bool looks_like_utf16(std::string_view text);

std::string_view trimmed(std::string_view text);
std::string_view without_bom(std::string_view text);
// LF, which also ends CRLF; or CR where the text has no LF.
char line_ending_in(std::string_view text);
// Without a byte-order mark or spaces around it. A line past the limit stays whole, so that it is refused.
std::string_view bare_line(std::string_view line, std::size_t limit);
std::string lower_case(std::string_view text);
std::optional<u64> parse_number(std::string_view digits);

// "1 file", "20,000 files".
std::string counted(u64 count, std::string_view noun);
std::string with_commas(u64 number);

}  // namespace falcongpu
