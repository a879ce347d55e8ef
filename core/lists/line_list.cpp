// Checksum lists as GNU, BSD, OpenSSL and fs-verity tools write them, and plain lists of paths.
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/lists/parsers.hpp"

namespace falcongpu::manifest {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::size_t kNowhere = std::string_view::npos;

struct Checksum {
  std::string_view algorithm;
  std::string_view digest;
  std::string_view path;
};

// Long enough that no word of a file name is taken for one. A few wrong digits still count, to be reported.
bool resembles_digest(std::string_view word) {
  if (word.ends_with('=')) return word.size() >= 24 && from_base64(word).has_value();
  const auto digits = std::ranges::count_if(word, [](unsigned char c) { return std::isxdigit(c) != 0; });
  return word.size() >= 32 && word.size() - static_cast<std::size_t>(digits) <= 2;
}

// DIGEST  PATH, or DIGEST *PATH.
std::optional<Checksum> as_untagged(std::string_view line) {
  const std::size_t gap = line.find_first_of(kBlanks);
  if (gap == kNowhere || !resembles_digest(line.substr(0, gap))) return std::nullopt;
  std::string_view path = line.substr(gap + 1);
  if (path.starts_with(' ') || path.starts_with('*')) path.remove_prefix(1);
  return Checksum{algorithm_of_digest(line.substr(0, gap)), line.substr(0, gap), path};
}

// sha256:DIGEST PATH, as `fsverity digest` prints it.
std::optional<Checksum> as_fsverity(std::string_view line) {
  const std::size_t gap = line.find_first_of(kBlanks);
  if (gap == kNowhere) return std::nullopt;
  std::string_view digest = line.substr(0, gap);
  const std::optional<HashKind> tree = hash_named("fsverity-" + lower_case(take_until(digest, ':')));
  if (!tree || !resembles_digest(digest)) return std::nullopt;
  return Checksum{name_of(*tree), digest, line.substr(gap + 1)};
}

// sha256=DIGEST PATH.
std::optional<Checksum> as_prefixed(std::string_view line) {
  const std::string_view algorithm = take_until(line, '=');
  const bool is_one = algorithm.size() <= 8 && algorithm.find_first_of(" \t(/") == kNowhere &&
                      (lower_case(algorithm).starts_with("sha") || lower_case(algorithm) == "md5");
  std::optional<Checksum> checksum = is_one ? as_untagged(line) : std::nullopt;
  if (checksum) checksum->algorithm = algorithm;
  return checksum;
}

// SHA256 (PATH) = DIGEST, or SHA2-256(PATH)= DIGEST.
std::optional<Checksum> as_tagged(std::string_view line) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (open == kNowhere || close == kNowhere || close < open) return std::nullopt;
  const std::string_view tag = trimmed(line.substr(0, open));
  const std::string_view after = trimmed(line.substr(close + 1));
  if (tag.empty() || tag.find_first_of(kBlanks) != kNowhere || !after.starts_with('=')) return std::nullopt;
  return Checksum{tag, trimmed(after.substr(1)), line.substr(open + 1, close - open - 1)};
}

std::string unescaped(std::string_view path, const Builder& builder) {
  std::string plain;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (path[i] != '\\') {
      plain += path[i];
      continue;
    }
    const std::size_t which = ++i < path.size() ? std::string_view("\\nr").find(path[i]) : kNowhere;
    if (which == kNowhere) builder.refuse(R"(the path has an escape other than \\, \n and \r)");
    plain += "\\\n\r"[which];
  }
  return plain;
}

// False if the line is no checksum line.
bool add_checksum(std::string_view line, Spelling spelling, Builder& builder) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  const bool escaped = line.starts_with('\\');
  if (escaped) line.remove_prefix(1);
  std::optional<Checksum> checksum = as_untagged(line);
  if (!checksum) checksum = as_fsverity(line);
  if (!checksum) checksum = as_prefixed(line);
  if (!checksum) checksum = as_tagged(line);
  if (!checksum) return false;
  if (trimmed(checksum->path) == "-")
    builder.refuse("the digest is that of standard input, so it names no file");
  const std::string path = escaped ? unescaped(checksum->path, builder) : std::string(checksum->path);
  if (escaped) spelling = Spelling::exact;
  if (lower_case(checksum->algorithm) == "size") {  // as in BSD ports' distinfo
    builder.add(path, spelling, {}, builder.size_from(checksum->digest));
  } else {
    builder.add_digest(path, spelling, checksum->algorithm, checksum->digest);
  }
  return true;
}

// Lines that would otherwise pass for strange paths.
void refuse_other_tools(std::string_view line, const Builder& builder) {
  std::string_view rest = trimmed(line);
  if (rest.size() > 2 && rest.starts_with('"') && rest.ends_with('"')) {
    builder.refuse("the path is in quotes, as git and ls write odd names", Code::list_quoted_path);
  }
  if (std::ranges::any_of(rest, [](unsigned char c) { return c < 0x20 && c != '\t'; })) {
    builder.refuse("it has control characters, so it is not a list of files");
  }
  const std::size_t last_gap = rest.find_last_of(" \t,;");
  if (last_gap != kNowhere && resembles_digest(rest.substr(last_gap + 1))) {
    builder.refuse("the digest comes after the path, as in CSV, SFV or YAML, which is not supported");
  }
  const std::size_t first_gap = rest.find_first_of(",;");
  if (first_gap != kNowhere && resembles_digest(rest.substr(0, first_gap)))
    builder.refuse("this is CSV, which is not supported");
  if (rest.find(",sha256=") != kNowhere)
    builder.refuse("this is a Python RECORD file, which is not supported");
  const std::string_view first_word = take_until(rest, ' ');
  if (first_word.size() >= 7 && parse_number(first_word) && parse_number(take_until(rest, ' ')) &&
      !rest.empty()) {
    builder.refuse("the checksums are cksum's CRC, which is too weak to sign; use SHA-256 or SHA-512");
  }
}

Manifest parse_lines(std::string_view text, ListKind kind, Spelling of_checksums, Builder& builder) {
  Lines lines(text, builder);
  const Spelling spelling = lines.nul_separated() ? Spelling::exact : Spelling::loose;
  // One checksum line makes it a checksum list, where any other line is a fault.
  std::vector<std::pair<u64, std::string_view>> others;
  bool has_checksums = false;
  u64 number = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    ++number;
    const std::string_view bare = lines.nul_separated() ? *line : trimmed(*line);
    const bool is_stamp = bare.starts_with("TIMESTAMP = ") && bare.find('\r') == kNowhere;
    if (bare.empty() || (!lines.nul_separated() && is_stamp)) continue;
    const bool commented = !lines.nul_separated() && bare.starts_with('#');
    if (!commented && add_checksum(*line, lines.nul_separated() ? spelling : of_checksums, builder)) {
      has_checksums = true;
    } else if (!commented || (bare.size() > 1 && std::string_view("# \t").find(bare[1]) == kNowhere)) {
      others.emplace_back(number, *line);  // "#draft#" may be a file
    }
  }
  for (const auto& [position, line] : others) {
    builder.move_to(position);
    if (has_checksums && !lines.nul_separated() && trimmed(line).starts_with('#')) continue;
    if (!lines.nul_separated()) refuse_other_tools(line, builder);
    if ((has_checksums || others.size() == 1) && resembles_digest(trimmed(line)))
      builder.refuse("the digest has no file name beside it");
    if (has_checksums)
      builder.refuse(concat(excerpt(line), " is not a checksum line"), Code::list_stray_line);
    builder.add_bare_path(line, spelling);
  }
  return builder.finish(kind, has_checksums ? Digests::required : Digests::optional);
}

}  // namespace

Manifest parse_line_list(std::string_view text, Builder& builder) {
  return parse_lines(text, ListKind::lines, Spelling::loose, builder);
}

Manifest parse_bagit(std::string_view text, Builder& builder) {
  return parse_lines(text, ListKind::bagit, Spelling::percent_encoded, builder);
}

}  // namespace falcongpu::manifest
