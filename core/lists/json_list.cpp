// JSON lists: an array of entries, an object with such an array under "files", a map from path to digest,
// or JSON Lines.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/lists/json_unread.hpp"
#include "core/lists/parsers.hpp"

namespace falcongpu::manifest {
namespace {

// A digest as an entry gives it.
struct WrittenDigest {
  std::optional<std::string_view> algorithm;
  std::string_view text;
};
using WrittenDigests = std::vector<WrittenDigest>;

// It may carry its algorithm, as "sha256:...", "sha256-..." or "sha256=...".
void add_digest(std::string_view path, WrittenDigest written, Builder& builder) {
  std::optional<std::string_view>& algorithm = written.algorithm;
  std::string_view digest = trimmed(written.text);
  const std::string_view unpadded = digest.substr(0, digest.find_last_not_of('=') + 1);
  if (const std::size_t mark = unpadded.find_last_of(":-="); mark != std::string_view::npos) {
    // fs-verity's tools mark a tree's digest like a plain one.
    if (lower_case(algorithm.value_or("")) != "fsverity-" + lower_case(digest.substr(0, mark)))
      algorithm = digest.substr(0, mark);
    digest.remove_prefix(mark + 1);
  }
  builder.add_digest(path, Spelling::loose, algorithm.value_or(algorithm_of_digest(digest)), digest);
}

bool names_an_algorithm(std::string_view member) {
  const bool sha = member.starts_with("sha") && member.size() > 3 &&
                   std::string_view("-_1235").find(member[3]) != std::string_view::npos;
  return sha || member.starts_with("md5") || member.starts_with("blake") || member.starts_with("crc") ||
         member.find("verity") != std::string_view::npos;
}

void gather_digests_named_by_members(const EntryMembers& members, WrittenDigests& digests) {
  for (const auto& [name, value] : members.all()) {
    if (names_an_algorithm(name))
      digests.push_back(
          {std::string_view(name).substr(0, name.find("sum")), members.text({name.c_str()}).value()});
  }
}

// Those of Ansible, npm and Git LFS, which count only where there is no other.
void gather_other_tools_digests(const EntryMembers& members, const Builder& builder,
                                WrittenDigests& digests) {
  if (const auto digest = members.text({"chksum_sha256", "checksum_sha256"}))
    digests.push_back({"sha256", *digest});
  if (const auto digest = members.text({"shasum"})) digests.push_back({{}, *digest});
  const Json* const lfs = members.find("lfs");
  if (lfs == nullptr || !lfs->is_object()) return;
  if (const auto digest = EntryMembers(*lfs, builder).text({"sha256", "oid"}))
    digests.push_back({"sha256", *digest});
}

// Returns whether it has any.
bool add_digests(std::string_view path, const EntryMembers& members, Builder& builder) {
  WrittenDigests digests;
  std::vector<EntryMembers> tables;  // whose names the digests borrow
  gather_digests_named_by_members(members, digests);
  std::optional<std::string_view> algorithm = members.text({"algorithm", "alg"});
  // Beside "digest", as in our own lines, "hash" may name the algorithm.
  const Json* const hash = members.find("hash");
  const bool hash_is_algorithm = hash != nullptr && hash->is_string() && members.find("digest") != nullptr &&
                                 !holds_digest(hash->get_ref<const std::string&>());
  if (!algorithm && hash_is_algorithm) algorithm = members.text({"hash"});
  for (const char* name : {"digest", "checksum", "integrity", "hash", "hashes", "digests", "checksums"}) {
    const Json* const value = members.find(name);
    if (value == nullptr) continue;
    if (value->is_object()) {
      tables.emplace_back(*value, builder);
    } else if (value != hash || !hash_is_algorithm) {
      digests.push_back({algorithm, members.text({name}).value()});
    }
  }
  for (const EntryMembers& table : tables) gather_digests_named_by_members(table, digests);
  if (digests.empty()) gather_other_tools_digests(members, builder, digests);
  for (WrittenDigest& digest : digests) {
    std::string_view rest = trimmed(digest.text);
    do {  // an integrity string may hold several
      add_digest(path, {digest.algorithm, take_until(rest, ' ')}, builder);
    } while (!(rest = trimmed(rest)).empty());
  }
  return !digests.empty();
}

bool describes_folder(const EntryMembers& members) {
  return std::ranges::any_of(std::array{"ftype", "type"}, [&members](const char* name) {
    const Json* const type = members.find(name);
    return type != nullptr && (*type == "dir" || *type == "directory");
  });
}

void add_entry(const Json& entry, std::optional<std::string_view> path, Builder& builder) {
  if (entry.is_string()) {
    const auto& text = entry.get_ref<const std::string&>();
    return path ? add_digest(*path, {{}, text}, builder) : builder.add_bare_path(text, Spelling::loose);
  }
  if (!entry.is_object())
    builder.refuse("an entry is neither an object nor a string", Code::list_json_layout);
  const EntryMembers members(entry, builder);
  if (!path) path = members.path();
  if (!path) builder.refuse("the entry has no member called path", Code::list_json_layout);
  const bool has_digest = add_digests(*path, members, builder);
  const bool is_folder = !has_digest && describes_folder(members);
  survey_entry(entry, *path, !has_digest && !is_folder, builder);
  is_folder ? builder.add_folder(*path, Spelling::loose)
            : builder.add(*path, Spelling::loose, {}, members.size());
}

// Where the very first item is no entry, the fault is not that item's.
void require_layout_of_entries(const Json& first, Builder& builder) {
  if (first.is_string()) return;
  if (!first.is_object()) refuse_layout("its items are neither objects nor strings", builder);
  if (!EntryMembers(first, builder).path())
    refuse_layout("its first item has no member called path", builder);
}

// Most members of a map must be entries, or it is some other document.
void require_layout_of_map(const Json& map, Builder& builder) {
  const auto is_entry = [](const Json& value) {
    if (value.is_string()) return holds_digest(value.get_ref<const std::string&>());
    const auto is_nested = [](const Json& member) { return member.is_structured(); };
    return value.is_object() &&
           (std::none_of(value.begin(), value.end(), is_nested) ||
            std::ranges::any_of(std::array{"size", "sha256", "sha512", "digest", "checksum", "integrity",
                                           "hash", "hashes", "digests", "checksums", "lfs"},
                                [&value](const char* name) { return value.contains(name); }));
  };
  const auto entries = static_cast<std::size_t>(std::count_if(map.begin(), map.end(), is_entry));
  if (2 * entries > map.size() || map.empty()) return;
  const auto other = std::find_if_not(map.begin(), map.end(), is_entry);
  refuse_layout(
      concat("it has no array called files, and its member ", excerpt(other.key()), " describes no file"),
      builder);
}

bool is_json_lines(std::string_view text, const Builder& builder) {
  const Json first = Json::parse(take_until(text, line_ending_in(text)).substr(0, 1 << 20), nullptr, false);
  return first.is_object() && !first.contains("files") &&
         (!trimmed(text).empty() || EntryMembers(first, builder).path());
}

Manifest parse_json_lines(std::string_view text, Builder& builder) {
  Lines lines(text, builder);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!trimmed(*line).empty() && !trimmed(*line).starts_with('#'))
      add_entry(parse_document(*line, builder), {}, builder);
  }
  return builder.finish(ListKind::json);
}

}  // namespace

Manifest parse_json_list(std::string_view text, Builder& builder) {
  const std::string_view bare = trimmed(text);
  if (is_json_lines(bare, builder)) return parse_json_lines(text, builder);

  builder.count_entries_not_lines();
  u64 count = 0;
  const auto add_next = [&](const Json& entry, std::optional<std::string_view> path = {}) {
    builder.move_to(++count);
    if (count == 1 && !path) require_layout_of_entries(entry, builder);
    add_entry(entry, path, builder);
  };
  const bool is_array = bare.starts_with('[');
  const Json top = parse_document(text, builder, [&](JsonPath path, const Json& value) {
    if (is_array && path.size() == 1) add_next(value);
    return is_array && path.size() == 1;
  });
  if (is_array) return builder.finish(ListKind::json);

  const bool has_files = top.contains("files") && top["files"].is_structured();
  const Json& files = has_files ? top["files"] : top;
  if (!has_files && EntryMembers(top, builder).find("path") != nullptr) {
    add_next(top);
  } else {
    if (!has_files) require_layout_of_map(top, builder);
    for (const auto& member : files.items())
      add_next(member.value(),
               files.is_object() ? std::optional<std::string_view>(member.key()) : std::nullopt);
  }
  if (has_files) survey_beside_files(top, !builder.has_digests(), builder);
  return builder.finish(ListKind::json);
}

}  // namespace falcongpu::manifest
