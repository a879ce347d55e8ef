#include "core/jobs/listed_files.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/jobs/report_place.hpp"

namespace falcongpu {
namespace {

// why_skip(entry) gives nothing for those that stay. It sees them all still in place.
template <class Why>
void skip_where(std::vector<FileItem>& entries, Skips& skips, Why why_skip) {
  std::vector<bool> skipped(entries.size());
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const std::optional<Skip> why = why_skip(entries[at]);
    if (why) skips.named.push_back({std::string(entries[at].name()), *why});
    skipped[at] = why.has_value();
  }
  std::erase_if(entries, [&](const FileItem& entry) {
    return skipped[static_cast<std::size_t>(&entry - entries.data())];
  });
}

// Excluded forms do not count as there, or excluding the only one would excuse all that it lists.
void skip_absent_forms(std::vector<FileItem>& indexes, const Filter& filter, Skips& skips) {
  std::set<std::string> covered;
  for (const FileItem& file : indexes) {
    if (!filter.exclusions().covers(file.name()) && is_present(file.path))
      covered.emplace(index_name(file.name()));
  }
  // Where no form is there, the first stays, to be reported missing.
  skip_where(indexes, skips, [&](const FileItem& file) {
    const bool stays = filter.exclusions().covers(file.name()) || is_present(file.path) ||
                       covered.emplace(index_name(file.name())).second;
    return stays ? std::nullopt : std::optional(Skip::other_form);
  });
}

// find and tar list folders too. One whose files are not listed stays, as an error, since they would go
// unsigned.
void skip_folders(std::vector<FileItem>& entries, Skips& skips) {
  skip_where(entries, skips, [&entries](const FileItem& entry) -> std::optional<Skip> {
    if (!is_folder(entry.path)) return std::nullopt;
    const std::string inside = concat(entry.name(), "/");
    const auto next = std::ranges::lower_bound(entries, std::string_view(inside), {}, &FileItem::name);
    if (next != entries.end() && next->name().starts_with(inside)) return Skip::folder;
    const Folder folder = read_folder(entry.path + "/");
    return folder.entries.empty() && !folder.failure ? std::optional(Skip::folder) : std::nullopt;
  });
}

// Their listed digests cannot be right. Only the name tells them, since a link could give any file the list's
// own path.
void skip_own_entries(std::vector<FileItem>& entries, const std::string& list_path, const ListRoot& root,
                      const Filter& filter, Skips& skips) {
  const std::optional<std::string> own_name =
      descriptor_named(list_path) ? std::nullopt : relative_to(root.prefix, list_path);
  if (!own_name) return;
  const bool sidecar_was_verified = filter.selection().layout == Layout::checksums;
  skip_where(entries, skips, [&](const FileItem& entry) {
    const auto is_its_signature = [&] {
      return without_signature_ending(entry.name()) == *own_name &&
             ((sidecar_was_verified && entry.path.ends_with(kSidecarEnding)) || !is_present(entry.path) ||
              parses_as_signature(entry.path));
    };
    const bool own = entry.has_listed_digest() && (entry.name() == *own_name || is_its_signature());
    return own ? std::optional(Skip::list) : std::nullopt;
  });
}

// The tree must not choose between two readings of a name, so each that exists gets an entry.
std::vector<FileItem> readings_of(Manifest manifest, const std::string& list_path, const ListRoot& root,
                                  bool files_are_here, Report& report) {
  const std::string start = root.prefix + root.name_prefix;
  std::vector<FileItem> files;
  files.reserve(manifest.entries.size());
  const auto add = [&](const std::string& name, std::unique_ptr<Listed> listed) {
    files.emplace_back(start + name, root.name_prefix.size() + name.size(), Source::listed).listed =
        std::move(listed);
  };
  const auto is_listed_as_written = [&entries = manifest.entries](const std::string& name) {
    const auto same = std::ranges::equal_range(entries, name, {}, &ManifestEntry::name);
    const auto spelling = [](const ManifestEntry& entry) -> const std::string& {
      return entry.literal_name ? *entry.literal_name : entry.name;
    };
    return std::ranges::binary_search(same, name, {}, spelling);
  };
  for (ManifestEntry& entry : manifest.entries) {
    if (!entry.literal_name) {
      add(entry.name, std::move(entry.listed));
    } else if (is_listed_as_written(entry.name)) {
      add(*entry.literal_name, std::move(entry.listed));
    } else if (is_present(start + *entry.literal_name)) {
      if (is_present(start + entry.name)) add(entry.name, entry.listed ? entry.listed->copy() : nullptr);
      add(*entry.literal_name, std::move(entry.listed));
    } else {
      if (!files_are_here) {
        report.warn({concat(list_path, ":", entry.line, ": took ", excerpt(*entry.literal_name), " to mean ",
                            excerpt(entry.name)),
                     "for exact names, make the list with sha256sum --zero"});
      }
      add(entry.name, std::move(entry.listed));
    }
  }
  return files;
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

void drop_repeats(std::vector<FileItem>& entries) {
  sort_by_name(entries);
  const auto say_the_same = [](const FileItem& a, const FileItem& b) {
    return a.name() == b.name() && (a.listed && b.listed ? *a.listed == *b.listed : !a.listed && !b.listed);
  };
  entries.erase(std::unique(entries.begin(), entries.end(), say_the_same), entries.end());
}

std::vector<FileItem> entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                                      const Filter& filter, Job& job) {
  const bool files_are_here = !filter.selection().trust_digests;
  const bool lists_indexes = manifest.kind == ManifestKind::debian_release;
  std::vector<FileItem> entries =
      readings_of(std::move(manifest), list_path, root, files_are_here, job.report);
  drop_repeats(entries);
  require_report_unlisted(filter.selection(), entries, job.engine.threads());
  skip_own_entries(entries, list_path, root, filter, job.report.skips);
  if (files_are_here && lists_indexes) skip_absent_forms(entries, filter, job.report.skips);
  return entries;
}

void add_manifest(const Filter& filter, Listing& listing, Job& job) {
  const Selection& selection = filter.selection();
  const std::string path = selection.manifest.value_or("-");
  Manifest manifest = parse_manifest(read_manifest_bytes(path), path == "-" ? "standard input" : path);
  const ListRoot root = root_of_list(path, manifest.kind, selection.root);
  std::vector<FileItem> entries = entries_of_list(std::move(manifest), path, root, filter, job);
  if (std::ranges::none_of(entries, &FileItem::has_listed_digest)) {
    if (selection.trust_digests && !entries.empty()) {
      throw Error(concat(path, " lists paths without digests, so --trust-digests has nothing to sign"),
                  "make the list with sha256sum");
    }
    skip_folders(entries, job.report.skips);
  }
  listing.root_prefix = root.prefix;
  filter.sift(std::move(entries), listing);
  job.report.knows_listed_names = filter.intent() == Intent::sign || !has_bundle(selection.layout);
}

}  // namespace falcongpu
