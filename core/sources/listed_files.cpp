#include "core/sources/listed_files.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

// A Release lists itself under that name, also where it is read as InRelease. Its twin is compared by text.
bool is_twin_of_release(std::string_view name, std::string_view own_name, bool is_verified) {
  if (folder_of(name) != folder_of(own_name)) return false;
  const std::pair names(last_component(own_name), last_component(name));
  return (names.first == "InRelease" && names.second == "Release") ||
         (is_verified && names.first == "Release" && names.second == "InRelease");
}

// Their listed digests cannot be right. Only the name tells them, since a link could give any file the list's
// own path. It is the signed name, if there is one, since a rename could too.
void skip_own_entries(Entries& entries, const std::string& list_path,
                      const std::optional<std::string>& signed_name, ListKind kind, const ListRoot& root,
                      const Scope& scope, Skips& skips, Warnings& warnings) {
  const auto name_of_path = [&root](const std::string& path) {
    return descriptor_named(path) ? std::nullopt : relative_to(root.prefix, path);
  };
  const std::string as_signed =
      signed_name ? with_last_component(list_path, last_component(*signed_name)) : list_path;
  const std::optional<std::string> own_name = name_of_path(as_signed);
  if (!own_name) return;
  const bool is_verified = !scope.selection.manifest;
  const std::optional<std::string> verified_by =
      is_verified ? name_of_path(scope.layout.signature.value_or(concat(as_signed, kSidecarEnding)))
                  : std::nullopt;
  skip_where(entries, skips, [&](const Entry& entry) -> std::optional<Skip> {
    if (!entry.has_listed_digest()) return std::nullopt;
    const bool is_twin =
        kind == ListKind::debian_release && is_twin_of_release(entry.name(), *own_name, is_verified);
    const bool is_list = entry.name() == *own_name || is_twin;
    if (!is_list && entry.name() != verified_by &&
        (without_signature_ending(entry.name()) != *own_name ||
         (is_present(entry.path) && !parses_as_signature(entry.path))))
      return std::nullopt;
    warnings.note(concat("passed over the entry of ", list_path, " for ",
                         is_list ? "itself" : "its own signature", ", since that digest cannot be right"));
    const bool is_renamed = as_signed != list_path;
    if (entry.name() == verified_by && (!is_renamed || scope.layout.signature))
      skips.signature_files = 0;  // it has one place
    const bool is_compared = is_twin || (is_renamed && kind == ListKind::debian_release);
    const bool is_among_files =
        is_verified && is_list && (is_compared ? is_present(entry.path) : !is_renamed);
    return is_among_files ? Skip::none : Skip::list;
  });
}

// One such line could be a file's name, but not all of them if there is no such file.
void refuse_digests_taken_for_names(const Manifest& manifest, const std::string& list_path,
                                    const std::string& start) {
  const ManifestEntry* first = nullptr;
  for (const ManifestEntry& entry : manifest.entries) {
    if (!entry.may_be_other_text) continue;
    if (is_present(start + entry.name) || (entry.literal_name && is_present(start + *entry.literal_name)))
      return;
    if (first == nullptr || entry.line < first->line) first = &entry;
  }
  if (first == nullptr) return;
  throw Error(
      Code::list_foreign,
      concat(name_of_input(list_path), manifest.kind == ListKind::json ? "" : concat(":", first->line), ": ",
             excerpt(first->name), " holds a digest, in a layout that is not read as a list"));
}

// Where a flat Debian index's path may start, and does. apt is told that, but the index does not say.
std::vector<std::string> starts_of(const std::string& name, const std::string& usual,
                                   const std::string& folder) {
  std::vector<std::string> starts = {usual, folder};
  for (std::size_t end = 0; (end = name.find('/', end) + 1) != 0;) {
    if (is_suffix_of(std::string_view(name).substr(0, end), folder))
      starts.push_back(folder.substr(0, folder.size() - end));
  }
  if (starts.size() == 2 && usual == folder) return {usual};
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  std::erase_if(starts, [&name](const std::string& start) { return !is_present(start + name); });
  return starts;
}

// The tree must not choose between two readings of a name, so each that exists gets an entry.
class Readings {
 public:
  Readings(const std::string& list_path, const ListRoot& root, bool files_are_here, Warnings& warnings)
      : list_path_(list_path), root_(root), files_are_here_(files_are_here), warnings_(warnings) {
    if (!root.flat_folder || !files_are_here) return;
    flat_folder_ = as_prefix(absolute_path(*root.flat_folder));
    usual_start_ = as_prefix(absolute_path(start_));
  }

  Entries of(Manifest manifest, Skips& skips) {
    files_.reserve(manifest.entries.size());
    for (ManifestEntry& entry : manifest.entries) {
      if (entry.is_folder) {
        skips.named.push_back({root_.name_prefix + entry.name, Skip::folder});
      } else if (entry.literal_name) {
        add_either(entry, manifest);
      } else {
        add(entry.name, std::move(entry.listed));
      }
    }
    return std::move(files_);
  }

 private:
  void add(const std::string& name, std::unique_ptr<Listed> listed) {
    const std::vector<std::string> starts =
        flat_folder_ && listed ? starts_of(name, usual_start_, *flat_folder_) : std::vector<std::string>();
    for (const std::string& start : starts)
      files_.emplace_back((start == usual_start_ ? start_ : start) + name, name.size(), Origin::listed)
          .listed = listed->copy();
    if (starts.empty())
      files_.emplace_back(start_ + name, root_.name_prefix.size() + name.size(), Origin::listed).listed =
          std::move(listed);
  }

  void add_either(ManifestEntry& entry, const Manifest& manifest) {
    const std::vector<ManifestEntry>& all = manifest.entries;
    using Spellings = std::pair<std::string_view, std::string_view>;
    const auto spellings = [](const ManifestEntry& each) {
      return Spellings(each.name, each.literal_name ? *each.literal_name : each.name);
    };
    const std::string& literal = *entry.literal_name;
    if (std::ranges::binary_search(all, Spellings(entry.name, entry.name), {}, spellings))
      return add(literal, std::move(entry.listed));
    const bool means_another = std::ranges::binary_search(all, literal, {}, &ManifestEntry::name);
    if (means_another && manifest.kind == ListKind::bagit) return add(entry.name, std::move(entry.listed));
    const bool has_literal = is_present(start_ + literal);
    if (has_literal && !is_present(start_ + entry.name)) return add(literal, std::move(entry.listed));
    if (has_literal && !means_another) add(literal, entry.listed ? entry.listed->copy() : nullptr);
    if (!has_literal && !files_are_here_) {
      warnings_.add({Code::list_ambiguous_name, concat(name_of_input(list_path_), ":", entry.line, ": took ",
                                                       excerpt(literal), " to mean ", excerpt(entry.name))});
    }
    add(entry.name, std::move(entry.listed));
  }

  const std::string& list_path_;
  const ListRoot& root_;
  bool files_are_here_;
  Warnings& warnings_;
  const std::string start_ = root_.prefix + root_.name_prefix;
  std::optional<std::string> flat_folder_;  // these two are absolute
  std::string usual_start_;
  Entries files_;
};

}  // namespace

std::string read_manifest_bytes(const std::string& path) {
  const NamedInput input(path, NamedPipes::refuse);
  std::string content;
  if (input.known_size() <= kLargestManifest) content.reserve(input.known_size() + (1 << 17));  // never moved
  if (input.known_size() > kLargestManifest || !input.read_up_to(kLargestManifest, content))
    throw Error(Code::list_too_large, input.name() + " is larger than 512 MiB");
  return content;
}

void skip_where(Entries& entries, Skips& skips,
                const std::function<std::optional<Skip>(const Entry&)>& why_skip) {
  std::vector<bool> skipped(entries.size());
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const std::optional<Skip> why = why_skip(entries[at]);
    if (why && why != Skip::none) skips.named.push_back({std::string(entries[at].name()), *why});
    skipped[at] = why.has_value();
  }
  std::erase_if(entries, [&](const Entry& entry) {
    return skipped[static_cast<std::size_t>(&entry - entries.data())];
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

void drop_repeats(Entries& entries) {
  // The one that is kept is the one of which most is known.
  std::stable_partition(entries.begin(), entries.end(), [](const Entry& entry) { return entry.is_index(); });
  std::stable_partition(entries.begin(), entries.end(),
                        [](const Entry& entry) { return entry.settled != nullptr; });
  sort_by_name(entries);
  const auto say_the_same = [](const Entry& a, const Entry& b) {
    return a.name() == b.name() && a.path == b.path &&
           (a.listed && b.listed ? *a.listed == *b.listed : !a.listed && !b.listed);
  };
  entries.erase(std::unique(entries.begin(), entries.end(), say_the_same), entries.end());
}

Entries entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                        const Filter& filter, Skips& skips, const Context& context) {
  const ListKind kind = manifest.kind;
  const std::optional<std::string> signed_name = manifest.signed_name;
  refuse_digests_taken_for_names(manifest, list_path, root.prefix + root.name_prefix);
  Entries entries = Readings(list_path, root, filter.options().files_are_here, context.warnings)
                        .of(std::move(manifest), skips);
  drop_repeats(entries);
  require_report_unlisted(filter.scope().report, entries, context.threads);
  skip_own_entries(entries, list_path, signed_name, kind, root, filter.scope(), skips, context.warnings);
  return entries;
}

}  // namespace falcongpu
