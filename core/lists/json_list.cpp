// JSON lists: an array of entries, an object with such an array under "files", a map from path to digest,
// or JSON Lines.
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/formats/json.hpp"
#include "core/lists/builder.hpp"

namespace falcongpu::manifest {
namespace {

// An entry's members by their names in lower case.
class EntryMembers {
 public:
  EntryMembers(const Json& entry, const Builder& builder) : builder_(builder) {
    for (const auto& member : entry.items()) {
      if (member.value().is_null()) continue;
      if (!members_.emplace(lower_case(member.key()), &member.value()).second) {
        builder.refuse(concat("the member ", excerpt(member.key()), " is repeated"));
      }
    }
  }

  [[nodiscard]] const Json* find(const std::string& name) const {
    const auto member = members_.find(name);
    return member == members_.end() ? nullptr : member->second;
  }

  // The first of these that is there.
  [[nodiscard]] std::optional<std::string_view> text(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      const Json* const value = find(name);
      if (value == nullptr) continue;
      if (!value->is_string()) builder_.refuse(concat("the member ", name, " is not a string"));
      return value->get_ref<const std::string&>();
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string_view> path() const {
    return text({"path", "filename", "file", "name"});
  }
  [[nodiscard]] const std::map<std::string, const Json*>& all() const { return members_; }

 private:
  const Builder& builder_;
  std::map<std::string, const Json*> members_;
};

// A digest may carry its algorithm, as "sha256:..." or "sha256-...".
void add_digest(std::string_view path, std::optional<std::string_view> algorithm, std::string_view digest,
                Builder& builder) {
  digest = trimmed(digest);
  if (const std::size_t mark = digest.find_last_of(":-"); mark != std::string_view::npos) {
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

void add_digests_named_by_members(std::string_view path, const EntryMembers& members, Builder& builder) {
  for (const auto& [name, value] : members.all()) {
    if (!names_an_algorithm(name)) continue;
    const std::string_view algorithm = std::string_view(name).substr(0, name.find("sum"));
    add_digest(path, algorithm, members.text({name.c_str()}).value_or(""), builder);
  }
}

void add_entry(const Json& entry, std::optional<std::string_view> path, Builder& builder) {
  if (entry.is_string()) {
    const auto& text = entry.get_ref<const std::string&>();
    return path ? add_digest(*path, {}, text, builder) : builder.add(text, Spelling::loose);
  }
  if (!entry.is_object())
    builder.refuse("an entry is neither an object nor a string", Code::list_json_layout);
  const EntryMembers members(entry, builder);
  if (!path) path = members.path();
  if (!path) builder.refuse("the entry has no member called path", Code::list_json_layout);

  add_digests_named_by_members(*path, members, builder);
  std::optional<std::string_view> algorithm = members.text({"algorithm", "alg"});
  for (const char* name : {"digest", "checksum", "integrity", "hash", "hashes", "digests", "checksums"}) {
    const Json* const value = members.find(name);
    if (value == nullptr) continue;
    if (value->is_object()) {
      add_digests_named_by_members(*path, EntryMembers(*value, builder), builder);
    } else if (name != std::string_view("hash") || members.find("digest") == nullptr) {
      if (!algorithm && name == std::string_view("digest")) algorithm = members.text({"hash"});
      add_digest(*path, algorithm, members.text({name}).value_or(""), builder);
    }
  }
  std::optional<u64> size;
  if (const Json* const value = members.find("size"))
    size = builder.size_from(value->is_string() ? value->get<std::string>() : value->dump());
  builder.add(*path, Spelling::loose, {}, size);
}

// Faults in the JSON itself get the list's name too.
Json parse(std::string_view text, Builder& builder, const JsonTaker& take = {}) {
  bool in_taker = false;
  const JsonTaker guarded = [&](int depth, const Json& value) {
    in_taker = true;
    const bool taken = take && take(depth, value);
    in_taker = false;
    return taken;
  };
  try {
    return parse_json(text, guarded);
  } catch (const Error& error) {
    if (in_taker) throw;
    if (take) builder.move_to(0);
    builder.refuse(error.what(), Code::list_json_damaged);
  }
}

bool is_json_lines(std::string_view text, const Builder& builder) {
  const Json first = Json::parse(take_until(text, line_ending_in(text)).substr(0, 1 << 20), nullptr, false);
  return first.is_object() && !first.contains("files") &&
         (!trimmed(text).empty() || EntryMembers(first, builder).path());
}

}  // namespace

Manifest parse_json_list(std::string_view text, Builder& builder) {
  const std::string_view bare = trimmed(text);
  if (is_json_lines(bare, builder)) {
    Lines lines(text, builder);
    while (const std::optional<std::string_view> line = lines.next()) {
      if (!trimmed(*line).empty() && !trimmed(*line).starts_with('#'))
        add_entry(parse(*line, builder), {}, builder);
    }
    return builder.finish(ListKind::json);
  }

  builder.count_entries_not_lines();
  u64 count = 0;
  const auto add_next = [&](const Json& entry, std::optional<std::string_view> path = {}) {
    builder.move_to(++count);
    add_entry(entry, path, builder);
  };
  const bool is_array = bare.starts_with('[');
  const Json top = parse(text, builder, [&](int depth, const Json& value) {
    if (is_array && depth == 1) add_next(value);
    return is_array && depth == 1;
  });
  if (!is_array) {
    const Json& files = top.contains("files") && top["files"].is_structured() ? top["files"] : top;
    if (&files == &top && EntryMembers(top, builder).find("path") != nullptr) {
      add_next(top);
    } else {
      for (const auto& member : files.items())
        add_next(member.value(),
                 files.is_object() ? std::optional<std::string_view>(member.key()) : std::nullopt);
    }
  }
  return builder.finish(ListKind::json);
}

}  // namespace falcongpu::manifest
