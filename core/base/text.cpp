#include "core/base/text.hpp"

#include <openssl/asn1.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"

namespace falcongpu {
namespace {

struct Character {
  unsigned long code = 0;
  std::size_t size = 0;  // 0 where the bytes are not UTF-8
};

Character first_character(std::string_view text) {
  Character character;
  const int size = UTF8_getc(bytes_of(text).data(), static_cast<int>(std::min<std::size_t>(text.size(), 4)),
                             &character.code);
  const bool surrogate = character.code >= 0xd800 && character.code <= 0xdfff;
  if (size > 0 && !surrogate && character.code <= 0x10ffff) character.size = static_cast<std::size_t>(size);
  return character;
}

bool is_invisible(unsigned long code) {
  const auto within = [code](unsigned long first, unsigned long last) {
    return code >= first && code <= last;
  };
  return code < 0x20 || within(0x7f, 0x9f) || code == 0x61c || within(0x200b, 0x200f) ||
         within(0x2028, 0x202e) || within(0x2060, 0x2069) || code == 0xfeff;
}

}  // namespace

void append_hex(std::string& out, ByteView bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::size_t at = out.size();
  out.resize(at + 2 * bytes.size());
  char* to = out.data() + at;
  for (const u8 byte : bytes) {
    *to++ = kDigits[byte >> 4];
    *to++ = kDigits[byte & 15];
  }
}

std::string to_hex(ByteView bytes) {
  std::string hex;
  append_hex(hex, bytes);
  return hex;
}

bool from_hex(std::string_view hex, std::span<u8> out) {
  if (hex.size() != 2 * out.size()) return false;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const char* const end = hex.data() + 2 * i + 2;
    if (std::from_chars(end - 2, end, out[i], 16).ptr != end) return false;
  }
  return true;
}

bool is_hex(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
}

void append_base64(std::string& out, ByteView bytes) {
  const std::size_t at = out.size();
  out.resize(at + (bytes.size() + 2) / 3 * 4);  // the final NUL lands on the string's own
  EVP_EncodeBlock(reinterpret_cast<u8*>(out.data() + at), bytes.data(), static_cast<int>(bytes.size()));
}

std::optional<std::size_t> decode_base64(std::string_view text, std::span<u8> room) {
  const std::size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 || (padding == 2 && text.back() != '=')) return std::nullopt;
  const int size = EVP_DecodeBlock(room.data(), bytes_of(text).data(), static_cast<int>(text.size()));
  if (size != static_cast<int>(text.size() / 4 * 3)) return std::nullopt;
  return static_cast<std::size_t>(size) - padding;
}

std::optional<Bytes> from_base64(std::string_view text) {
  Bytes bytes(text.size() / 4 * 3);
  const std::optional<std::size_t> size = decode_base64(text, bytes);
  if (!size) return std::nullopt;
  bytes.resize(*size);
  return bytes;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = static_cast<u8>(text.front()) < 0x80 ? 1 : first_character(text).size;
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character character = first_character(text);
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(character.size, 1));
    if (character.size != 0 && !is_invisible(character.code)) {
      shown += bytes;
    } else {
      for (const char byte : bytes) shown += "\\x" + to_hex(object_bytes(byte));
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  // $'...' understands the escapes that printable() adds later.
  const bool has_escapes = printable(text) != text;
  std::string word = has_escapes ? "$'" : "'";
  for (const char c : text) {
    if (c == '\'') {
      word += has_escapes ? R"(\')" : R"('\'')";
    } else {
      word.append(has_escapes && c == '\\' ? 2 : 1, c);
    }
  }
  return word + "'";
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return concat('"', text.substr(0, kLongest), text.size() > kLongest ? "...\"" : "\"");
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

bool looks_like_utf16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return true;
  constexpr std::size_t kSample = 16;
  if (text.size() < kSample) return false;
  for (std::size_t i = 1; i < kSample; ++i) {
    if ((text[i] == '\0') == (text[i - 1] == '\0')) return false;
  }
  return true;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

char line_ending_in(std::string_view text) { return text.find('\n') == std::string_view::npos ? '\r' : '\n'; }

std::string_view bare_line(std::string_view line, std::size_t limit) {
  return line.size() > limit ? line : trimmed(without_bom(line));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<u8>(c)));
  return lower;
}

std::optional<u64> parse_number(std::string_view digits) {
  u64 number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

std::string with_commas(u64 number) {
  std::string digits = std::to_string(number);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string counted(u64 count, std::string_view noun) {
  return concat(with_commas(count), " ", noun, count == 1 ? "" : "s");
}

}  // namespace falcongpu
