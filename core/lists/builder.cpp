#include "core/lists/builder.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/formats/line.hpp"
#include "core/formats/names.hpp"

namespace falcongpu::manifest {
namespace {

// "SHA2-256", "SHA-256" and "sha256" are one.
std::string plain_algorithm(std::string_view written) {
  std::string name = lower_case(written);
  if (name.starts_with("sha2-")) name.erase(3, 2);
  if (name.starts_with("sha-") || name.starts_with("sha_")) name.erase(3, 1);
  return name;
}

std::string why_unusable(std::string_view algorithm) {
  const std::string plain = plain_algorithm(algorithm);
  const bool weak = plain.starts_with("md5") || plain == "sha1" || plain.starts_with("crc");
  const std::string_view shown = plain.starts_with("md5") ? "MD5" : plain == "sha1" ? "SHA-1" : algorithm;
  return concat("the digests are ", shown, weak ? ", which is too weak to sign" : ", which cannot be signed",
                "; use SHA-256 or SHA-512");
}

bool has_drive_letter(std::string_view path) {
  return path.size() > 2 && std::isalpha(static_cast<u8>(path[0])) != 0 && path[1] == ':' &&
         (path[2] == '\\' || path[2] == '/');
}

bool has_digest(const ManifestEntry& entry) { return entry.listed && entry.listed->digest; }

// Two spellings that differ are two files, until the disk shows otherwise.
std::pair<std::string_view, std::string_view> spelling_of(const ManifestEntry& entry) {
  return {entry.name, entry.literal_name ? *entry.literal_name : entry.name};
}

// BagIt encodes these three, and nothing else (RFC 8493).
std::string percent_decoded(std::string_view path) {
  constexpr std::array<std::string_view, 3> kEscapes = {"%25", "%0a", "%0d"};
  std::string plain;
  for (std::size_t at = 0; at < path.size(); ++at) {
    const auto* const escape =
        path[at] == '%' ? std::ranges::find(kEscapes, lower_case(path.substr(at, 3))) : kEscapes.end();
    plain += escape == kEscapes.end() ? path[at] : "%\n\r"[escape - kEscapes.begin()];
    if (escape != kEscapes.end()) at += 2;
  }
  return plain;
}

// What the path is most likely to mean.
std::string eased(std::string_view path, Spelling spelling) {
  std::string meant(trimmed(path));
  std::ranges::replace(meant, '\\', '/');
  return spelling == Spelling::percent_encoded ? percent_decoded(meant) : meant;
}

}  // namespace

void Builder::move_to(u64 position) {
  position_ = position;
  if (position > kLongestManifest)
    refuse(
        concat("the list has more than ", with_commas(kLongestManifest), by_entry_ ? " entries" : " lines"),
        Code::list_too_large);
}

void Builder::refuse(std::string_view cause, Code code) const {
  const std::string place = position_ == 0 ? "" : concat(by_entry_ ? ": entry " : ":", position_);
  throw Error(code, concat(origin_, place, ": ", cause));
}

void Builder::add(std::string_view path, Spelling spelling, std::optional<Digest> digest,
                  std::optional<u64> size) {
  if (entries_.size() % 4096 == 0) checkpoint();
  ManifestEntry entry = {tidy_name(path), nullptr, nullptr, position_};
  if (spelling != Spelling::exact &&
      (trimmed(path) != path || path.find_first_of("\\%") != std::string_view::npos)) {
    std::string literal = std::exchange(entry.name, tidy_name(eased(path, spelling)));
    if (literal != entry.name && !fault_in_name(literal))
      entry.literal_name = std::make_unique<std::string>(std::move(literal));
  }
  if (entry.name.empty() && !path.empty() && !digest) return;  // the "." that find starts with
  const auto fault = has_drive_letter(entry.name) ? "is absolute" : fault_in_name(entry.name);
  if (fault) {
    const bool leaves_root = *fault == "is absolute" || fault->starts_with("leaves");
    refuse(concat("the path ", path.substr(0, 200), path.empty() ? "" : " ", *fault),
           leaves_root ? Code::list_outside_root : Code::list_malformed);
  }
  if (digest || size) entry.listed = std::make_unique<Listed>(Listed{digest, nullptr, size});
  if (!entries_.empty() && spelling_of(entries_.back()) == spelling_of(entry))
    return merge(entries_.back(), entry);
  entries_.push_back(std::move(entry));
}

void Builder::add_bare_path(std::string_view path, Spelling spelling) {
  add(path, spelling);
  if (holds_digest(path) && !entries_.empty()) entries_.back().may_be_other_text = true;
}

void Builder::add_folder(std::string_view path, Spelling spelling) {
  const std::size_t before = entries_.size();
  add(path, spelling);
  if (entries_.size() != before) entries_.back().is_folder = true;
}

void Builder::last_is_index() {
  // Without a digest that can be used, the list is refused in the end.
  if (entries_.empty() || !entries_.back().listed) return;
  entries_.back().listed->index = std::make_unique<std::string>(entries_.back().name);
}

void Builder::add_unusable(std::string_view path, Spelling spelling, std::string_view algorithm) {
  add(path, spelling);
  if (!entries_.empty()) unusable_.try_emplace(entries_.back().line, algorithm);
}

void Builder::add_digest(std::string_view path, Spelling spelling, std::string_view algorithm,
                         std::string_view digest, std::optional<u64> size) {
  const std::optional<HashKind> kind = hash_named(plain_algorithm(algorithm));
  if (!kind) return add_unusable(path, spelling, algorithm);
  const std::optional<Bytes> decoded = digest.ends_with('=') ? from_base64(digest) : std::nullopt;
  const std::optional<Digest> parsed = Digest::from_hex(*kind, decoded ? to_hex(*decoded) : digest);
  if (!parsed && !is_hex(digest)) refuse(concat("the digest ", excerpt(digest), " is not hexadecimal"));
  if (!parsed) refuse(concat("the digest has ", digest.size(), " hex digits, expected ", 2 * size_of(*kind)));
  add(path, spelling, parsed, size);
}

bool Builder::has_digests() const { return std::ranges::any_of(entries_, has_digest); }

u64 Builder::size_from(std::string_view digits) const {
  const std::optional<u64> size =
      parse_number(digits.substr(0, digits.size() - (digits.ends_with(".0") ? 2 : 0)));
  if (!size) refuse(concat("the size ", excerpt(digits), " is not a whole number"));
  return *size;
}

void Builder::merge(ManifestEntry& first, ManifestEntry& again) {
  first.is_folder &= again.is_folder;
  if (!first.listed) first.listed = std::move(again.listed);
  if (!again.listed) return;
  const auto require_same = [&](bool same, std::string_view what) {
    if (same) return;
    move_to(again.line);
    refuse(concat(first.name, " is already listed ", by_entry_ ? "in entry " : "on line ", first.line,
                  " with a different ", what));
  };
  Listed& known = *first.listed;
  const Listed& added = *again.listed;
  require_same(!known.size || !added.size || known.size == added.size, "size");
  if (!known.size) known.size = added.size;
  if (!known.index) known.index = std::move(again.listed->index);
  if (!added.digest) return;
  if (!known.digest) known.digest = added.digest;
  if (known.digest->kind != added.digest->kind && !known.other_digest) {
    known.other_digest = std::make_unique<Digest>(*added.digest);
    if (known.other_digest->kind < known.digest->kind) std::swap(*known.digest, *known.other_digest);
  }
  if (known.digest->kind != added.digest->kind && known.other_digest->kind != added.digest->kind) {
    move_to(again.line);
    refuse(concat(first.name, " is listed with more than two kinds of digest"));
  }
  require_same(known.digest == added.digest || (known.other_digest && *known.other_digest == *added.digest),
               "digest");
}

Manifest Builder::finish(ListKind kind, Digests digests) {
  if (!std::ranges::is_sorted(entries_, {}, spelling_of)) std::ranges::stable_sort(entries_, {}, spelling_of);
  std::size_t kept = 0;
  for (ManifestEntry& entry : entries_) {
    if (kept != 0 && spelling_of(entries_[kept - 1]) == spelling_of(entry)) {
      merge(entries_[kept - 1], entry);
    } else {
      std::swap(entries_[kept++], entry);
    }
  }
  entries_.resize(kept);

  const bool needs_digests = !unusable_.empty() || has_digests() || digests == Digests::required;
  const ManifestEntry* earliest = nullptr;
  for (ManifestEntry& entry : entries_) {
    entry.is_folder &= needs_digests;  // a list of bare paths has its own rule for folders
    if (needs_digests && !has_digest(entry) && !entry.is_folder &&
        (earliest == nullptr || entry.line < earliest->line))
      earliest = &entry;
  }
  if (earliest != nullptr) {
    move_to(earliest->line);
    const auto unusable = unusable_.find(earliest->line);
    refuse(unusable == unusable_.end() ? concat(earliest->name, " has no SHA-256 or SHA-512 digest")
                                       : why_unusable(unusable->second));
  }
  return {.kind = kind, .entries = std::move(entries_), .unread_digests = unread_digests_};
}

std::string_view algorithm_of_digest(std::string_view digest) {
  const std::size_t digits = digest.ends_with('=') ? digest.find('=') * 3 / 4 * 2 : digest.size();
  switch (digits) {
    case 32:
      return "MD5";
    case 40:
      return "SHA-1";
    case 56:
      return "SHA-224";
    case 96:
      return "SHA-384";
    default:
      return digits < 96 ? "sha256" : "sha512";
  }
}

bool holds_digest(std::string_view text) {
  constexpr std::string_view kBetweenWords = " \t\"'`:,;|#@()[]<>{}=";
  const auto is_digest = [](std::string_view word, bool is_padded) {
    if (word.starts_with("sha") && word.find('-') < 8) word.remove_prefix(word.find('-') + 1);
    if (word.starts_with("0x")) word.remove_prefix(2);
    const auto is_base64 = [](u8 c) {
      return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '-' || c == '_';
    };
    if (word.size() >= 32 && is_hex(word)) return true;
    return is_padded && (word.size() == 43 || word.size() == 86) && std::ranges::all_of(word, is_base64);
  };
  while (text.size() >= 32) {
    const std::size_t end = std::min(text.find_first_of(kBetweenWords), text.size());
    if (is_digest(text.substr(0, end), text.substr(end).starts_with('='))) return true;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return false;
}

Lines::Lines(std::string_view text, Builder& builder)
    : rest_(text), builder_(builder), separator_(line_ending_in(text)) {
  if (text.find('\0') != std::string_view::npos) {
    separator_ = '\0';
    if (!text.ends_with('\0') && !text.ends_with(std::string_view("\0\n", 2))) {
      builder.refuse("it has NUL bytes but does not end in one, so it is binary or cut short");
    }
    rest_ = text.substr(0, text.rfind('\0'));
  }
}

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  builder_.move_to(++number_);
  std::string_view line = without_bom(take_until(rest_, separator_));  // joined lists have one each
  if (line.size() > kLongestLine) builder_.refuse("the line is longer than 1 MiB");
  while (separator_ == '\n' && line.ends_with('\r')) line.remove_suffix(1);
  if (separator_ == '\n' && trimmed(line).starts_with('#') &&
      trimmed(line).find('\r') != std::string_view::npos)
    builder_.refuse("a lone carriage return ends the comment, so the list mixes line endings");
  return line;
}

}  // namespace falcongpu::manifest
