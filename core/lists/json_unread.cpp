#include "core/lists/json_unread.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"

namespace falcongpu::manifest {
namespace {

// An object that has a digest and names a file, as far as the names of its members tell.
bool is_like_entry(const Json& value, bool name_is_enough) {
  if (!value.is_object()) return false;
  bool names_a_file = false;
  for (const auto& member : value.items()) {
    const std::string name = lower_case(member.key());
    names_a_file |= member.value().is_string() && (name == "path" || name == "filename" || name == "file" ||
                                                   (name_is_enough && name == "name"));
  }
  if (!names_a_file) return false;
  Json others = value;
  others.erase("files");
  return member_suggesting_digest(others).has_value();
}

bool is_digest(const Json& value) {
  constexpr std::size_t kShortest = 44;  // SHA-256 in base64; a commit's name is shorter
  return value.is_string() && value.get_ref<const std::string&>().size() >= kShortest &&
         holds_digest(value.get_ref<const std::string&>());
}

bool has_digest_inside(const Json& value) {
  return value.is_structured() ? std::any_of(value.begin(), value.end(), has_digest_inside)
                               : is_digest(value);
}

// A map from paths to digests. A name such as "hashes" or "sha256" shows a table of one file's digests
// instead.
bool is_like_map_of_digests(std::string_view name, const Json& value) {
  if (!value.is_object() || value.empty() || suggests_digest(name)) return false;
  const bool has_digest_member = member_suggesting_digest(value).has_value();
  const bool all_are_digests = std::all_of(value.begin(), value.end(), is_digest);
  return lower_case(name) == "files" ? has_digest_member || std::any_of(value.begin(), value.end(), is_digest)
                                     : all_are_digests && !has_digest_member;
}

// Those would go unchecked.
void require_no_entries_inside(const Json& value, std::string_view member, const Builder& builder) {
  if (!value.is_structured()) return;
  for (const auto& inner : value.items()) {
    if (!inner.value().is_structured()) continue;
    const std::string_view place = member.empty() ? inner.key() : member;
    if (is_like_entry(inner.value(), value.is_array()) ||
        is_like_map_of_digests(value.is_array() ? place : inner.key(), inner.value()))
      builder.refuse(concat("it lists more files under ", excerpt(place), ", which is not read"),
                     Code::list_json_layout);
    require_no_entries_inside(inner.value(), place, builder);
  }
}

bool is_like_path(std::string_view name) { return name.find_first_of("./") != std::string_view::npos; }

// A download's address often ends in the file's own digest.
bool is_bare_digest(const Json& value) {
  return is_digest(value) && value.get_ref<const std::string&>().find("://") == std::string::npos;
}

// Whether it holds only what an entry is read from, or more digests of the same file: an "xetHash", Git LFS's
// record, or PEP 691's digests of the metadata inside a wheel.
bool is_about_own_file(std::string_view name, const Json& value) {
  if (is_like_path(name)) return false;
  if (!value.is_structured()) return names_only_a_digest(name) || !is_bare_digest(value);
  if (!names_only_a_digest(name) && lower_case(name) != "lfs" && !name.ends_with("-metadata")) return false;
  for (const auto& member : value.items()) {
    if (!is_about_own_file(member.key(), member.value()) && has_digest_inside(member.value())) return false;
  }
  return true;
}

// The one pass over the members of an entry, or over those beside the files.
void survey(const Json& object, std::string_view own_path, bool lacks_digest, Builder& builder) {
  require_no_entries_inside(object, "", builder);
  for (const auto& member : object.items()) {
    const Json& value = member.value();
    const bool is_path = value.is_string() && value.get_ref<const std::string&>() == own_path;
    if (!is_path && (lacks_digest || !is_about_own_file(member.key(), value)) && has_digest_inside(value))
      builder.note_unread(member.key());
  }
}

}  // namespace

void survey_entry(const Json& entry, std::string_view path, bool lacks_digest, Builder& builder) {
  survey(entry, path, lacks_digest, builder);
  if (const std::optional<std::string> member =
          lacks_digest ? member_suggesting_digest(entry) : std::nullopt) {
    builder.refuse(concat(path, " seems to have a digest under ", excerpt(*member), ", which is not read"),
                   Code::list_digest_member);
  }
}

void survey_beside_files(const Json& top, bool files_lack_digests, Builder& builder) {
  builder.move_to(0);
  if (is_like_entry(top, false)) refuse_layout("it describes a file, and has more under \"files\"", builder);
  Json others = Json::object();
  for (const auto& member : top.items()) {
    if (member.key() != "files" && (member.value().is_structured() || is_like_path(member.key())))
      others[member.key()] = member.value();
    if (is_bare_digest(member.value())) builder.note_unread(member.key());
  }
  const std::optional<std::string> named = member_suggesting_digest(others);
  if (named) builder.note_unread(*named);
  survey(others, "", true, builder);
  if (named && files_lack_digests)
    refuse_layout(concat("its files have no digests, but ", excerpt(*named), " seems to hold some"), builder);
}

}  // namespace falcongpu::manifest
