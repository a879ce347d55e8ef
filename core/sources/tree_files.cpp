#include "core/sources/tree_files.hpp"

#include <algorithm>
#include <map>

#include "core/entries/worklist.hpp"
#include "core/files/look_alikes.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/sources/tree_links.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

// One folder's share of the tree.
struct Found {
  Listing listing;
  std::vector<std::string> folders;
};

class FolderScan {
 public:
  FolderScan(const Folder& folder, std::size_t root_size, const Filter& filter, LinkFollower* follower)
      : folder_(folder),
        follower_(follower),
        root_size_(root_size),
        filter_(filter),
        layout_(filter.scope().layout),
        as_stem_(folder.entries.size(), Stem::absent) {}

  Found run() {
    Entries& files = found_.listing.entries;
    if (folder_.failure) {
      const std::string path = folder_of(folder_.prefix);
      const std::size_t name_size = path.size() > root_size_ ? path.size() - root_size_ : path.size();
      files.emplace_back(path, name_size, Origin::walked_file)
          .settle({Status::error, folder_.failure->why()});
    }
    files.reserve(folder_.entries.size());
    std::string path = folder_.prefix;
    for (const FolderEntry& entry : folder_.entries) {
      path.replace(folder_.prefix.size(), std::string::npos, entry.name);
      as_stem_[index_of(entry)] = consider(entry, path);
    }
    if (files.size() < folder_.entries.size() / 3) files.shrink_to_fit();  // as in a shard
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string_view name_of_path(std::string_view path) const { return path.substr(root_size_); }
  [[nodiscard]] std::size_t index_of(const FolderEntry& entry) const {
    return static_cast<std::size_t>(&entry - folder_.entries.data());
  }
  [[nodiscard]] Entry item_for(const std::string& path, EntryType type = EntryType::file) const {
    const Origin as_link = behind_link_ ? Origin::followed_link : Origin::walked_link;
    return {path, name_of_path(path).size(), type == EntryType::link ? as_link : Origin::walked_file};
  }
  void skip(const std::string& path, Skip why) {
    filter_.skip(name_of_path(path), why, found_.listing.skips);
  }

  // Gives the entry its place, and says what that means for a signature beside it.
  Stem consider(const FolderEntry& entry, const std::string& path) {
    behind_link_.reset();
    if (follower_ != nullptr && entry.type == EntryType::link &&
        !filter_.exclusions().matches(name_of_path(path))) {
      if (const EntryType type = follower_->type_behind(path); type != EntryType::link) behind_link_ = type;
    }
    if (behind_link_.value_or(entry.type) == EntryType::folder) {
      filter_.exclusions().matches(name_of_path(path)) ? skip(path, Skip::excluded)
                                                       : found_.folders.push_back(path + "/");
      return Stem::absent;
    }
    const std::optional<std::string_view> stem_name = without_signature_ending(entry.name);
    const FolderEntry* const beside = stem_name ? folder_.find(*stem_name) : nullptr;
    const Stem stem = beside == nullptr ? Stem::absent : as_stem_[index_of(*beside)];
    const std::optional<Skip> why =
        filter_.reason_to_skip(path, name_of_path(path), Origin::walked_file, stem);
    if (why == Skip::signature_file) {
      skip(path, *why);
    } else if (why) {
      filter_.set_aside(item_for(path, entry.type), *why, found_.listing);
    } else if (!stem_name || stem != Stem::absent || !placed_as_lone_signature(entry, path, *stem_name)) {
      add(entry, path);
      return Stem::checked;
    }
    const Entries& orphans = found_.listing.orphans;
    const bool will_go = filter_.options().orphans_will_go && !orphans.empty() && orphans.back().path == path;
    return will_go ? Stem::absent : Stem::skipped;
  }

  // Among sidecars, an X.fsig without an X may be an orphan or a bundle.
  bool placed_as_lone_signature(const FolderEntry& entry, const std::string& path, std::string_view stem) {
    if (!layout_.has_sidecars() || entry.type != EntryType::file || !entry.name.ends_with(kSidecarEnding))
      return false;
    Sidecar sidecar;
    bool is_bundle = false;
    try {
      sidecar = read_sidecar(path, KnownType::regular_file).value_or(Sidecar{});
      is_bundle = sidecar.entries.empty() ? parses_as_bundle(path)  // it may be too large for a sidecar
                                          : sidecar.fault.empty() && sidecar.holds_seal();
    } catch (const FileError&) {
      return false;  // and it fails in its turn
    }
    const auto names_stem = [stem](const Sidecar::Entry& each) {
      return last_component(each.line.name) == stem;
    };
    if (is_bundle) {
      if (filter_.has_own_signature(path)) return false;
      keep_in_tree(entry, path, Skip::signature);
    } else {
      if (!sidecar.fault.empty() || sidecar.entries.empty() ||
          !std::ranges::all_of(sidecar.entries, names_stem))
        return false;
      place_orphan(entry, path, concat(folder_.prefix, stem), sidecar.entries.front().line.key);
    }
    return true;
  }

  // A bundle must cover whatever stays in the tree.
  void keep_in_tree(const FolderEntry& entry, const std::string& path, Skip why) {
    layout_.has_bundle() ? add(entry, path, true) : skip(path, why);
  }

  void place_orphan(const FolderEntry& entry, const std::string& path, const std::string& absent_path,
                    const Fingerprint& key) {
    Listing& listing = found_.listing;
    Entry absent = item_for(absent_path);
    if (filter_.exclusions().matches(absent.name())) return keep_in_tree(entry, path, Skip::signature);
    const bool is_ours = filter_.in_shard(absent.name());
    if (filter_.options().intent == Intent::sign) {
      if (is_ours) listing.orphans.push_back(item_for(path));
      if (!filter_.options().orphans_will_go) return keep_in_tree(entry, path, Skip::orphan);
    } else if (is_ours) {
      std::ignore = filter_.output_at(absent_path);  // which throws if the report would fill the gap
      absent.settle({Status::missing, {Code::orphan, "its signature is there, but the file is not"}}, key);
      listing.entries.push_back(std::move(absent));
      skip(path, Skip::signature_file);
    } else {
      listing.skips.other_shards_have_files = true;
    }
    if (!is_ours) skip(path, Skip::other_shard);
  }

  [[nodiscard]] KnownType look_for_signature_of(const FolderEntry& entry) const {
    const FolderEntry* const found = folder_.find(concat(entry.name, layout_.ending()));
    if (found == nullptr) return KnownType::absent;
    return found->type == EntryType::file ? KnownType::regular_file : KnownType::unknown;
  }

  void add(const FolderEntry& entry, const std::string& path, bool bundle_only = false) {
    Entry file = item_for(path, entry.type);
    if (file.origin == Origin::followed_link) filter_.require_no_output_behind(path);
    if (!filter_.admit(file, found_.listing.skips)) return;
    file.bundle_only = bundle_only;
    if (!layout_.ending().empty()) file.signature_file = look_for_signature_of(entry);
    if (behind_link_.value_or(entry.type) == EntryType::special) {
      file.settle(
          {Status::error, {Code::special_among_files, "it is a pipe, socket or device, not a regular file"}});
    } else if (entry.type == EntryType::link && layout_.is_raw()) {
      file.settle({Status::error, {Code::raw_link, "it is a link, which a raw signature cannot describe"}});
    }
    found_.listing.entries.push_back(std::move(file));
  }

  const Folder& folder_;
  LinkFollower* follower_;                // null unless links are followed
  std::optional<EntryType> behind_link_;  // of the entry being considered, if it is a link that is followed
  std::size_t root_size_;
  const Filter& filter_;
  const Layout& layout_;
  std::vector<Stem> as_stem_;  // for each entry so far; a stem sorts before its signatures
  Found found_;
};

// Both are covered here, but a copy on macOS or Windows keeps only one.
void note_look_alikes(const Folder& folder, std::string_view name_prefix, const Filter& filter,
                      Warnings& warnings) {
  const auto is_unusual = [](u8 letter) { return letter >= 0x80 || (letter >= 'A' && letter <= 'Z'); };
  const auto counts = [&](const FolderEntry& entry) {
    const std::optional<std::string_view> stem = without_signature_ending(entry.name);
    return (!stem || folder.find(*stem) == nullptr) &&
           !filter.exclusions().matches(concat(name_prefix, entry.name));
  };
  std::map<std::string, const FolderEntry*> unusual;
  for (const FolderEntry& entry : folder.entries) {
    if (std::ranges::none_of(entry.name, is_unusual) || !counts(entry)) continue;
    const auto twin = unusual.try_emplace(folded_name(entry.name), &entry).first;
    const FolderEntry* other = twin->second;
    if (const FolderEntry* const plain = folder.find(twin->first);
        plain != nullptr && plain != &entry && counts(*plain))
      other = plain;
    if (const auto how = other != &entry ? sole_difference(other->name, entry.name) : std::nullopt)
      warnings.note(concat(name_prefix, other->name, " and ", name_prefix, entry.name, " differ only in ",
                           *how, ", so some systems cannot hold both"));
  }
}

// Neighbours in a folder, and their place in the job's list.
struct Placing {
  std::span<Entry> files;
  std::size_t first;
};

// Puts each folder's files between those of the folder above, which gives the order of names without a sort.
// The map's order is that of a walk down the tree.
std::vector<Placing> place_files(std::map<std::string, Listing>& all, std::size_t& next) {
  std::vector<Placing> placings;
  std::vector<std::pair<std::string_view, std::span<Entry>>> open;  // folders, and their files to place
  const auto place = [&](std::size_t count) {
    std::span<Entry>& rest = open.back().second;
    if (count != 0) placings.push_back({rest.first(count), std::exchange(next, next + count)});
    rest = rest.subspan(count);
  };
  for (auto& [prefix, found] : all) {
    for (; !open.empty() && !prefix.starts_with(open.back().first); open.pop_back())
      place(open.back().second.size());
    if (!open.empty()) {
      const std::span<Entry> rest = open.back().second;
      const auto is_later = [&folder = prefix](const Entry& file) { return file.path >= folder; };
      place(static_cast<std::size_t>(std::ranges::find_if(rest, is_later) - rest.begin()));
    }
    open.emplace_back(prefix, found.entries);
  }
  for (; !open.empty(); open.pop_back()) place(open.back().second.size());
  return placings;
}

void gather(std::map<std::string, Listing>& all, Listing& whole, unsigned threads) {
  constexpr std::size_t kWorthThreads = 1 << 14;
  Entries& files = whole.entries;
  const std::size_t before = files.size();
  std::size_t count = before;
  const std::vector<Placing> placings = place_files(all, count);
  resize_in_huge_pages(files, count, threads);
  parallel_for(placings.size(), count - before < kWorthThreads ? 1 : threads,
               [&](std::size_t at) { std::ranges::move(placings[at].files, &files[placings[at].first]); });
  for (auto& [prefix, found] : all) {
    whole.skips.absorb(std::move(found.skips));
    std::ranges::move(found.unless_named, std::back_inserter(whole.unless_named));
    std::ranges::move(found.orphans, std::back_inserter(whole.orphans));
    std::ranges::move(found.temporaries, std::back_inserter(whole.temporaries));
  }
}

}  // namespace

void add_tree(const std::string& root_prefix, const std::string& name_prefix, const Filter& filter,
              Listing& listing, const Context& context) {
  std::mutex mutex;
  std::map<std::string, Listing> all;
  std::size_t count = listing.entries.size();
  std::optional<LinkFollower> follower;
  if (filter.scope().selection.follows_links)
    follower.emplace(root_prefix.size() + name_prefix.size(), context.warnings);
  walk(root_prefix + name_prefix, context.threads, [&](const Folder& folder) {
    if (follower) follower->count_visit(folder.prefix);
    Found found = FolderScan(folder, root_prefix.size(), filter, follower ? &*follower : nullptr).run();
    if (filter.options().intent == Intent::sign)
      note_look_alikes(folder, std::string_view(folder.prefix).substr(root_prefix.size()), filter,
                       context.warnings);
    context.progress.advance(found.listing.entries.size());
    const std::lock_guard lock(mutex);
    count += found.listing.entries.size();
    filter.options().on_growth(count);
    all.emplace(folder.prefix, std::move(found.listing));
    return std::move(found.folders);
  });
  gather(all, listing, context.threads);
}

}  // namespace falcongpu
