#include "core/lists/gaps.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

// A client may read any of these instead.
void tell_of_other_indexes(const std::string& path, std::initializer_list<const char*> names,
                           Warnings& warnings) {
  if (descriptor_named(path)) return;
  for (const char* name : names) {
    const std::string other = with_last_component(path, name);
    if (other != path && is_present(other))
      warnings.note(concat(other, " is an index too, which ", last_component(path), " does not cover"));
  }
}

}  // namespace

void tell_of_payload(const Manifest& list, const std::string& path, std::span<const std::string> named,
                     Warnings& warnings) {
  const auto is_payload = [](const ManifestEntry& entry) { return entry.name.starts_with("data/"); };
  const auto is_tag = [](const ManifestEntry& entry) {
    return entry.name == "bagit.txt" || entry.name.starts_with("manifest-");
  };
  const auto is_listed = [&list](const std::string& file) {
    return std::ranges::binary_search(list.entries, last_component(file), {}, &ManifestEntry::name);
  };
  if (!named.empty() && std::ranges::all_of(named, is_listed)) return;
  if (std::ranges::any_of(list.entries, is_tag) && std::ranges::none_of(list.entries, is_payload))
    warnings.add(
        {Code::payload_left_out, path + " lists only the bag's tag files, and not its payload in data/"});
}

void tell_of_other_repodata(const Manifest& /*list*/, const std::string& path,
                            std::span<const std::string> named, Warnings& warnings) {
  if (!named.empty()) return;
  tell_of_other_indexes(
      path,
      {"repodata.json", "repodata.json.zst", "repodata.json.bz2", "repodata.jlap", "current_repodata.json",
       "current_repodata.json.zst", "repodata_from_packages.json", "repodata_shards.msgpack.zst"},
      warnings);
}

void tell_of_docker_manifest(const Manifest& /*list*/, const std::string& path,
                             std::span<const std::string> named, Warnings& warnings) {
  if (named.empty()) tell_of_other_indexes(path, {"manifest.json"}, warnings);
}

void tell_of_installer_images(const Manifest& list, const std::string& /*path*/,
                              std::span<const std::string> named, Warnings& warnings) {
  const auto sums = std::ranges::find_if(
      list.entries, [](const ManifestEntry& entry) { return last_component(entry.name) == "SHA256SUMS"; });
  if (named.empty() && sums != list.entries.end())
    warnings.note(concat("lists such as ", sums->name,
                         " are not followed to their files; check those with sha256sum -c"));
}

}  // namespace falcongpu
