// The signature line of sidecars and bundles, and the statement that it signs. See falcongpu(5).
#pragma once

#include "core/base/error.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/formats/terms.hpp"

namespace falcongpu {

enum class Format : u8 { first, second };
inline constexpr std::string_view kFormat1 = "falcongpu/1";
inline constexpr std::string_view kFormat2 = "falcongpu/2";

// A line has the second format only if it says what the first cannot.
inline Format format_for(const Algorithm& algorithm, HashKind hash, const Validity& validity) {
  return is_tree(hash) || validity != Validity() || algorithm == kEd25519 ? Format::second : Format::first;
}

// Raw messages may not start with this, or one could pass for a statement.
inline constexpr std::string_view kReservedPrefix = "falcongpu/";
inline constexpr std::size_t kLongestLine = 1 << 20;

enum class Kind : u8 { file, link, seal };
std::string_view name_of(Kind kind);

// What a line says, apart from whose it is. It borrows its text.
struct Claim {
  Kind kind;
  std::string_view name;
  Digest digest;
  std::string_view note;
  Validity validity = {};
  Format format = Format::first;

  // What a key of that algorithm would sign.
  static Claim of(const Algorithm& algorithm, Kind kind, std::string_view name, const Digest& digest,
                  const Terms& terms) {
    return {kind,       name,           digest,
            terms.note, terms.validity, format_for(algorithm, digest.kind, terms.validity)};
  }

  bool operator==(const Claim&) const = default;
};

struct Line {
  const Algorithm* algorithm;
  Fingerprint key;
  Kind kind;
  std::string name;
  Digest digest;
  Terms terms;
  Format format;
  Bytes signature;

  [[nodiscard]] Claim claim() const { return {kind, name, digest, terms.note, terms.validity, format}; }
};

void append_statement(Bytes& out, const Fingerprint& key, const Claim& claim);
Bytes statement_of(const Fingerprint& key, const Claim& claim);

// A claim's members, as they are written.
struct ClaimText {
  std::string_view kind;
  std::string_view name;
  std::string_view hash;
  std::string_view digest;
  std::string_view note;
  std::optional<std::string_view> serial = {};  // as JSON writes it
  std::optional<std::string_view> expires = {};
};

// Throws an Error that gives the cause. The format is left as the first.
Claim claim_from(const ClaimText& text);

// From "kind" to "expires", without braces.
void append_claim_members(std::string& out, const Claim& claim);
void append_line(std::string& out, const PublicKey& key, const Claim& claim, ByteView signature);
// With its newline.
std::string format_line(const PublicKey& key, const Claim& claim, ByteView signature);

// Throws an Error that gives the cause. Code::unknown_format is for a later version's line, which must not be
// taken for a damaged one.
Line parse_line(std::string_view text);
// The same without the fast path, which is tested against this.
Line parse_line_generally(std::string_view text);

// Cuts a text into its signature lines, whatever spacing it was saved with. An object that a formatter such
// as jq has spread over several lines counts as one.
class LineCutter {
 public:
  explicit LineCutter(std::string_view text) : rest_(text), ending_(line_ending_in(text)) {}

  std::optional<std::string_view> next();
  // Of the last line given, from 1.
  [[nodiscard]] u64 number() const { return number_; }
  [[nodiscard]] u64 lines_passed() const { return passed_; }

 private:
  std::string_view rest_;
  char ending_;
  u64 passed_ = 0;
  u64 number_ = 0;
};

// A line as it stood, on one line, with a newline.
std::string line_to_keep(std::string_view text);

}  // namespace falcongpu
