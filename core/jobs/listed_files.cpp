#include "core/jobs/listed_files.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

bool has_digest(const FileItem& file) { return file.listed && file.listed->digest; }

void drop_absent_forms(std::vector<FileItem>& indexes) {
  std::set<std::string> covered;
  for (const FileItem& file : indexes) {
    if (is_present(file.path)) covered.emplace(index_name(file.name()));
  }
  // Where no form is there, the first stays, to be reported missing.
  std::erase_if(indexes, [&covered](const FileItem& file) {
    return !is_present(file.path) && !covered.emplace(index_name(file.name())).second;
  });
}

// find and tar list folders too. One whose files are not listed stays, as an error, since they would go
// unsigned.
void drop_folders(std::vector<FileItem>& files) {
  std::vector<bool> dropped(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!is_folder(files[i].path)) continue;
    const std::string inside = concat(files[i].name(), "/");
    const auto next = std::ranges::lower_bound(files, std::string_view(inside), {}, &FileItem::name);
    const Folder folder = read_folder(files[i].path + "/");
    dropped[i] = (next != files.end() && next->name().starts_with(inside)) ||
                 (folder.entries.empty() && !folder.failure);
  }
  std::erase_if(
      files, [&](const FileItem& file) { return dropped[static_cast<std::size_t>(&file - files.data())]; });
}

// A list made after an earlier run holds that run's signatures, which this run may rewrite.
void drop_signatures_of_listed_files(std::vector<FileItem>& files, std::string_view ending) {
  std::set<std::string> signatures;
  for (const FileItem& file : files) {
    if (!file.name().ends_with(ending)) continue;
    const std::string_view stem = file.name().substr(0, file.name().size() - ending.size());
    if (std::ranges::binary_search(files, stem, {}, &FileItem::name)) signatures.insert(file.path);
  }
  std::erase_if(files, [&signatures](const FileItem& file) { return signatures.contains(file.path); });
}

}  // namespace

std::string_view index_name(std::string_view name) {
  for (const std::string_view ending : {".gz", ".xz", ".bz2", ".lzma", ".lz4", ".zst"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

ListRoot root_of_list(const std::string& list_path, ManifestKind kind,
                      const std::optional<std::string>& root) {
  if (descriptor_named(list_path)) return {as_prefix(root.value_or("."))};
  const std::string folder = folder_of(list_path);
  if (kind == ManifestKind::debian_release && root) {
    const std::optional<std::string> inside = relative_to(*root, folder);
    return inside ? ListRoot{as_prefix(*root), as_prefix(*inside)} : ListRoot{as_prefix(folder)};
  }
  if (root) return {as_prefix(*root)};
  if (kind == ManifestKind::debian_packages) {
    const std::string whole = absolute_path(list_path);
    const std::size_t dists = whole.rfind("/dists/");
    const std::string_view inside = std::string_view(whole).substr(dists + 1);
    const bool spelled_out = is_suffix_of(inside, list_path);  // then messages keep the user's own path
    if (dists != std::string::npos)
      return {spelled_out ? list_path.substr(0, list_path.size() - inside.size())
                          : whole.substr(0, dists + 1)};
  }
  return {as_prefix(folder)};
}

std::vector<FileItem> files_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                                    bool files_are_here, Report& report) {
  const std::string_view list_name = last_component(list_path);
  const auto is_the_list = [&](const FileItem& file) {
    const std::string_view last = last_component(file.path);
    const bool same_name = last == list_name || without_signature_ending(last) == list_name;
    return has_digest(file) && same_name && same_file(folder_of(file.path), folder_of(list_path));
  };
  std::vector<FileItem> files;
  files.reserve(manifest.entries.size());
  for (ManifestEntry& entry : manifest.entries) {
    const std::string start = root.prefix + root.name_prefix;
    const bool literal = entry.literal_name && is_present(start + *entry.literal_name);
    const std::string name = std::move(literal ? *entry.literal_name : entry.name);
    FileItem file(start + name, root.name_prefix.size() + name.size(), Source::listed);
    file.listed = std::move(entry.listed);
    if (is_the_list(file)) continue;
    if (entry.literal_name && !literal && !files_are_here) {
      report.warn({concat(list_path, ":", entry.line, ": took ", excerpt(*entry.literal_name), " to mean ",
                          excerpt(name)),
                   "for exact names, make the list with sha256sum --zero"});
    }
    files.push_back(std::move(file));
  }
  manifest.entries = std::vector<ManifestEntry>();  // frees them before the sort
  sort_by_name(files);
  if (files_are_here && manifest.kind == ManifestKind::debian_release) drop_absent_forms(files);
  return files;
}

void add_manifest(const Selection& selection, const Filter& filter, Intent intent, Report& report) {
  const std::string path = selection.manifest.value_or("-");
  Manifest manifest = parse_manifest(read_manifest_bytes(path), path == "-" ? "standard input" : path);
  const ListRoot root = root_of_list(path, manifest.kind, selection.root);
  std::vector<FileItem> files =
      files_of_list(std::move(manifest), path, root, !selection.trust_digests, report);
  if (std::ranges::none_of(files, has_digest)) {
    if (selection.trust_digests && !files.empty()) {
      throw Error(concat(path, " lists paths without digests, so --trust-digests has nothing to sign"),
                  "make the list with sha256sum");
    }
    drop_folders(files);
  }
  if (selection.layout != Layout::bundle)
    drop_signatures_of_listed_files(files, selection.layout == Layout::raw ? kRawEnding : kSidecarEnding);
  std::erase_if(files, [&](const FileItem& file) {
    return !filter.wants(file.name()) || filter.is_own_output(file.path) ||
           (intent == Intent::sign && last_component(file.path).starts_with(kTemporaryPrefix));
  });
  report.files = std::move(files);
}

}  // namespace falcongpu
