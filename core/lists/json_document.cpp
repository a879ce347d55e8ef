#include "core/lists/json_document.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"

namespace falcongpu::manifest {
namespace {

// "chksum_sha256" and "chksumSHA256" have two words each.
std::vector<std::string> words_of_member(std::string_view name) {
  std::vector<std::string> words(1);
  u8 before = 0;
  for (const u8 letter : bytes_of(name)) {
    if (std::isalnum(letter) == 0 || (std::isupper(letter) != 0 && std::islower(before) != 0))
      words.emplace_back();
    if (std::isalnum(letter) != 0) words.back() += static_cast<char>(std::tolower(letter));
    before = letter;
  }
  return words;
}

bool is_word_for_digest(std::string_view word) {
  constexpr std::array kWhole = {"sha", "sum", "sums", "oid", "sri", "etag", "crc", "cid", "b2", "b3"};
  constexpr std::array kEndings = {"hash", "hashes", "integrity", "fingerprint", "verity"};
  constexpr std::array kParts = {"digest", "checksum", "chksum", "cksum", "shasum", "hashsum", "hashval",
                                 "sha1",   "sha2",     "sha3",   "sha5",  "md5",    "crc32",   "crc64",
                                 "blake",  "b2sum",    "b3sum",  "xxh",   "ripemd", "rmd160"};
  return std::ranges::count(kWhole, word) != 0 ||
         std::ranges::any_of(kEndings, [word](const char* end) { return word.ends_with(end); }) ||
         std::ranges::any_of(kParts, [word](const char* part) { return word.find(part) != word.npos; });
}

bool holds_something(const Json& value) {
  if (value.is_structured()) return std::any_of(value.begin(), value.end(), holds_something);
  return value.is_number() || (value.is_string() && !value.get_ref<const std::string&>().empty());
}

}  // namespace

Json parse_document(std::string_view text, Builder& builder, const JsonTaker& take) {
  bool in_taker = false;
  const JsonTaker guarded = [&](JsonPath path, const Json& value) {
    in_taker = true;
    const bool taken = take && take(path, value);
    in_taker = false;
    return taken;
  };
  try {
    return parse_json(text, guarded);
  } catch (const Error& error) {
    if (in_taker) throw;
    if (take) builder.move_to(0);
    const bool may_be_paths = text.find('"') == std::string_view::npos;
    builder.refuse(error.what(), may_be_paths ? Code::list_json_damaged : Code::list_malformed);
  }
}

void refuse_layout(std::string_view how, Builder& builder) {
  builder.move_to(0);
  builder.refuse(concat("this JSON has a layout that is not read as a list: ", how), Code::list_json_layout);
}

Outline::Outline(std::string_view start) {
  if (!trimmed(start).starts_with('{')) return;
  try {
    parse_json(start, [this](JsonPath path, const Json& value) {
      if (!path.empty()) members_.try_emplace(path.front(), path.size() > 1 || value.is_structured());
      return true;
    });
  } catch (const Error&) {
    // The start of a document is none itself.
  }
}

EntryMembers::EntryMembers(const Json& entry, const Builder& builder) : builder_(builder) {
  if (!entry.is_object()) builder.refuse("an entry is not an object");
  for (const auto& member : entry.items()) {
    if (!member.value().is_null() && !members_.emplace(lower_case(member.key()), &member.value()).second)
      builder.refuse(concat("the member ", excerpt(member.key()), " is repeated"));
  }
}

const Json* EntryMembers::find(const std::string& name) const {
  const auto member = members_.find(name);
  return member == members_.end() ? nullptr : member->second;
}

std::optional<std::string_view> EntryMembers::text(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    const Json* const value = find(name);
    if (value == nullptr) continue;
    if (!value->is_string())
      builder_.refuse(concat("the member ", name, " is not a string"), Code::list_json_layout);
    return value->get_ref<const std::string&>();
  }
  return std::nullopt;
}

std::optional<u64> EntryMembers::size() const {
  const Json* const value = find("size");
  if (value == nullptr) return std::nullopt;
  return builder_.size_from(value->is_string() ? value->get<std::string>() : value->dump());
}

// "hash_type" only says which kind of digest there would be.
bool suggests_digest(std::string_view member) {
  constexpr std::array kAboutOne = {"type", "alg", "algo", "algorithm", "method", "url"};
  const std::vector<std::string> words = words_of_member(member);
  return std::ranges::any_of(words, is_word_for_digest) && std::ranges::count(kAboutOne, words.back()) == 0;
}

bool names_only_a_digest(std::string_view member) {
  constexpr std::array kOfOwnFile = {"", "file", "content", "xet", "fs", "hex", "base64", "value"};
  return std::ranges::all_of(words_of_member(member), [&](const std::string& word) {
    return is_word_for_digest(word) || std::ranges::count(kOfOwnFile, word) != 0 || parse_number(word);
  });
}

std::optional<std::string> member_suggesting_digest(const Json& value) {
  if (!value.is_structured()) return std::nullopt;
  for (const auto& member : value.items()) {
    if (value.is_object() && suggests_digest(member.key()) && holds_something(member.value()))
      return member.key();
    if (const std::optional<std::string> inner = member_suggesting_digest(member.value()))
      return concat(member.key(), ".", *inner);
  }
  return std::nullopt;
}

}  // namespace falcongpu::manifest
