#include "core/sources/listed_files.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

// why_skip(entry) gives nothing for those that stay. It sees them all still in place.
template <class Why>
void skip_where(Entries& entries, Skips& skips, Why why_skip) {
  std::vector<bool> skipped(entries.size());
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const std::optional<Skip> why = why_skip(entries[at]);
    if (why) skips.named.push_back({std::string(entries[at].name()), *why});
    skipped[at] = why.has_value();
  }
  std::erase_if(entries, [&](const Entry& entry) {
    return skipped[static_cast<std::size_t>(&entry - entries.data())];
  });
}

// Excluded forms do not count as there, or excluding the only one would excuse all that it lists.
void skip_absent_forms(Entries& indexes, const Filter& filter, Skips& skips) {
  std::set<std::string> covered;
  for (const Entry& file : indexes) {
    if (!filter.exclusions().covers(file.name()) && is_present(file.path))
      covered.emplace(index_name(file.name()));
  }
  // Where no form is there, the first stays, to be reported missing.
  skip_where(indexes, skips, [&](const Entry& file) {
    const bool stays = filter.exclusions().covers(file.name()) || is_present(file.path) ||
                       covered.emplace(index_name(file.name())).second;
    return stays ? std::nullopt : std::optional(Skip::other_form);
  });
}

// find and tar list folders too. One whose files are not listed stays, as an error, since they would go
// unsigned. So does one that was signed as a file.
void set_folders_aside(Entries& entries, const Filter& filter, Listing& listing) {
  for (Entry& entry : entries) {
    if (!is_folder(entry.path) ||
        (filter.options().intent == Intent::verify && filter.has_own_signature(entry.path)))
      continue;
    const std::string inside = concat(entry.name(), "/");
    const auto next = std::ranges::lower_bound(entries, std::string_view(inside), {}, &Entry::name);
    const bool has_listed_files = next != entries.end() && next->name().starts_with(inside);
    const Folder folder = has_listed_files ? Folder{} : read_folder(entry.path + "/");
    if (folder.entries.empty() && !folder.failure) entry.skip_unless_named = Skip::folder;
  }
  for (const Entry& entry : entries) {
    if (entry.skip_unless_named)
      filter.set_aside({entry.path, entry.name().size(), entry.origin}, Skip::folder, listing);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.skip_unless_named.has_value(); });
}

// Their listed digests cannot be right. Only the name tells them, since a link could give any file the list's
// own path.
void skip_own_entries(Entries& entries, const std::string& list_path, const ListRoot& root,
                      const Filter& filter, Skips& skips) {
  const std::optional<std::string> own_name =
      descriptor_named(list_path) ? std::nullopt : relative_to(root.prefix, list_path);
  if (!own_name) return;
  const bool sidecar_was_verified = !filter.scope().selection.manifest;
  if (sidecar_was_verified)  // and so the list is among the files already
    std::erase_if(entries,
                  [&](const Entry& entry) { return entry.has_listed_digest() && entry.name() == *own_name; });
  skip_where(entries, skips, [&](const Entry& entry) {
    const auto is_its_signature = [&] {
      return without_signature_ending(entry.name()) == *own_name &&
             ((sidecar_was_verified && entry.path.ends_with(kSidecarEnding)) || !is_present(entry.path) ||
              parses_as_signature(entry.path));
    };
    const bool own = entry.has_listed_digest() && (entry.name() == *own_name || is_its_signature());
    if (own && sidecar_was_verified && entry.name() == concat(*own_name, kSidecarEnding))
      skips.signature_files = 0;  // it has one place
    return own ? std::optional(Skip::list) : std::nullopt;
  });
}

// The tree must not choose between two readings of a name, so each that exists gets an entry.
Entries readings_of(Manifest manifest, const std::string& list_path, const ListRoot& root,
                    bool files_are_here, Warnings& warnings) {
  const std::string start = root.prefix + root.name_prefix;
  Entries files;
  files.reserve(manifest.entries.size());
  const auto add = [&](const std::string& name, std::unique_ptr<Listed> listed) {
    files.emplace_back(start + name, root.name_prefix.size() + name.size(), Origin::listed).listed =
        std::move(listed);
  };
  const auto is_listed_as_written = [&entries = manifest.entries](const std::string& name) {
    using Readings = std::pair<std::string_view, std::string_view>;
    return std::ranges::binary_search(entries, Readings(name, name), {}, [](const ManifestEntry& entry) {
      return Readings(entry.name, entry.literal_name ? *entry.literal_name : entry.name);
    });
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
        warnings.add({Code::list_ambiguous_name,
                      concat(list_path, ":", entry.line, ": took ", excerpt(*entry.literal_name), " to mean ",
                             excerpt(entry.name))});
      }
      add(entry.name, std::move(entry.listed));
    }
  }
  return files;
}

}  // namespace

std::string read_manifest_bytes(const std::string& path) {
  const NamedInput input(path, NamedPipes::refuse);
  std::string content;
  if (input.known_size() > kLargestManifest || !input.read_up_to(kLargestManifest, content))
    throw Error(Code::list_too_large, input.name() + " is larger than 512 MiB");
  return content;
}

void drop_repeats(Entries& entries) {
  sort_by_name(entries);
  const auto say_the_same = [](const Entry& a, const Entry& b) {
    return a.name() == b.name() && (a.listed && b.listed ? *a.listed == *b.listed : !a.listed && !b.listed);
  };
  entries.erase(std::unique(entries.begin(), entries.end(), say_the_same), entries.end());
}

Entries entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                        const Filter& filter, Skips& skips, const Context& context) {
  const bool files_are_here = filter.options().files_are_here;
  const bool lists_indexes = format_of(manifest.kind).is_child != nullptr;
  Entries entries = readings_of(std::move(manifest), list_path, root, files_are_here, context.warnings);
  drop_repeats(entries);
  require_report_unlisted(filter.scope().report, entries, context.threads);
  skip_own_entries(entries, list_path, root, filter, skips);
  if (files_are_here && lists_indexes) skip_absent_forms(entries, filter, skips);
  return entries;
}

void add_manifest(const Filter& filter, Listing& listing, const Context& context) {
  const Selection& selection = filter.scope().selection;
  const std::string path = selection.manifest.value_or("-");
  Manifest manifest = parse_manifest(read_manifest_bytes(path), path == "-" ? "standard input" : path);
  const ListRoot root = root_of_list(path, manifest.kind, selection.root);
  Entries entries = entries_of_list(std::move(manifest), path, root, filter, listing.skips, context);
  if (std::ranges::none_of(entries, &Entry::has_listed_digest)) {
    if (!filter.options().files_are_here && !entries.empty()) {
      throw Error(Code::list_without_digests,
                  path + " lists paths without digests, so without the files there is nothing to sign");
    }
    set_folders_aside(entries, filter, listing);
  }
  listing.root_prefix = root.prefix;
  filter.sift(std::move(entries), listing);
}

}  // namespace falcongpu
