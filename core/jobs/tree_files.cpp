#include "core/jobs/tree_files.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

// One folder's share of the tree.
struct Found {
  Listing listing;
  std::vector<std::string> folders;
};

class FolderScan {
 public:
  FolderScan(const Folder& folder, std::size_t root_size, const Filter& filter)
      : folder_(folder),
        root_size_(root_size),
        filter_(filter),
        layout_(filter.selection().layout),
        as_stem_(folder.entries.size(), Stem::absent) {}

  Found run() {
    std::vector<FileItem>& files = found_.listing.files;
    if (folder_.failure) {
      const std::string path = folder_of(folder_.prefix);
      const std::size_t name_size = path.size() > root_size_ ? path.size() - root_size_ : path.size();
      files.emplace_back(path, name_size, Source::walked_file).fail(*folder_.failure);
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
  [[nodiscard]] FileItem item_for(const std::string& path, EntryType type = EntryType::file) const {
    return {path, name_of_path(path).size(),
            type == EntryType::link ? Source::walked_link : Source::walked_file};
  }
  void skip(const std::string& path, Skip why) {
    filter_.skip(name_of_path(path), why, found_.listing.skips);
  }

  // Gives the entry its place, and says what that means for a signature beside it.
  Stem consider(const FolderEntry& entry, const std::string& path) {
    if (entry.type == EntryType::folder) {
      filter_.exclusions().matches(name_of_path(path)) ? skip(path, Skip::excluded)
                                                       : found_.folders.push_back(path + "/");
      return Stem::absent;
    }
    const std::optional<std::string_view> stem_name = without_signature_ending(entry.name);
    const FolderEntry* const beside = stem_name ? folder_.find(*stem_name) : nullptr;
    const Stem stem = beside == nullptr ? Stem::absent : as_stem_[index_of(*beside)];
    const std::optional<Skip> why =
        filter_.reason_to_skip(path, name_of_path(path), Source::walked_file, stem);
    if (why == Skip::signature_file) {
      skip(path, *why);
    } else if (why) {
      filter_.set_aside(item_for(path, entry.type), *why, found_.listing);
    } else if (!stem_name || stem != Stem::absent || !placed_as_lone_signature(entry, path, *stem_name)) {
      add(entry, path);
      return Stem::checked;
    }
    return Stem::skipped;
  }

  // Among sidecars, an X.fsig without an X may be an orphan or a bundle.
  bool placed_as_lone_signature(const FolderEntry& entry, const std::string& path, std::string_view stem) {
    if (!has_sidecars(layout_) || entry.type != EntryType::file || !entry.name.ends_with(kSidecarEnding))
      return false;
    Sidecar sidecar;
    bool is_bundle = false;
    try {
      sidecar = read_sidecar(path, Sighting::regular_file).value_or(Sidecar{});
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
    has_bundle(layout_) ? add(entry, path, true) : skip(path, why);
  }

  void place_orphan(const FolderEntry& entry, const std::string& path, const std::string& absent_path,
                    const Fingerprint& key) {
    Listing& listing = found_.listing;
    FileItem absent = item_for(absent_path);
    if (filter_.exclusions().matches(absent.name())) return keep_in_tree(entry, path, Skip::signature);
    const bool is_ours = filter_.in_shard(absent.name());
    if (filter_.intent() == Intent::sign) {
      if (is_ours) listing.orphans.push_back(item_for(path));
      if (!filter_.selection().prune) return keep_in_tree(entry, path, Skip::orphan);
    } else if (is_ours) {
      std::ignore = filter_.output_at(absent_path);  // which throws if the report would fill the gap
      absent.key = key;
      absent.conclude({Status::missing,
                       {"its signature is there, but the file is not",
                        "restore the file, or remove the signature with sign --prune"}});
      listing.files.push_back(std::move(absent));
      skip(path, Skip::signature_file);
    } else {
      listing.skips.other_shards_have_files = true;
    }
    if (!is_ours) skip(path, Skip::other_shard);
  }

  [[nodiscard]] Sighting look_for_signature_of(const FolderEntry& entry) const {
    const FolderEntry* const found = folder_.find(concat(entry.name, signature_ending(layout_)));
    if (found == nullptr) return Sighting::absent;
    return found->type == EntryType::file ? Sighting::regular_file : Sighting::none;
  }

  void add(const FolderEntry& entry, const std::string& path, bool bundle_only = false) {
    FileItem file = item_for(path, entry.type);
    if (!filter_.admit(file, found_.listing.skips)) return;
    file.bundle_only = bundle_only;
    if (layout_ != Layout::bundle) file.sidecar = look_for_signature_of(entry);
    if (entry.type == EntryType::special) {
      file.conclude({Status::error,
                     {"it is a pipe, socket or device, not a regular file",
                      "move it away, or pass over it with --exclude"}});
    } else if (entry.type == EntryType::link && layout_ == Layout::raw) {
      file.conclude({Status::error,
                     {"it is a link, which a raw signature cannot describe",
                      "name it on its own to follow it, or pass over it with --exclude"}});
    }
    found_.listing.files.push_back(std::move(file));
  }

  const Folder& folder_;
  std::size_t root_size_;
  const Filter& filter_;
  Layout layout_;
  std::vector<Stem> as_stem_;  // for each entry so far; a stem sorts before its signatures
  Found found_;
};

// One thread has to fill a new list with blanks, which would mostly be waiting for pages.
void reserve_in_huge_pages(std::vector<FileItem>& files, std::size_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  files.reserve(count);
  void* start = files.data();
  std::size_t bytes = count * sizeof(FileItem);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

// Neighbours in a folder, and their place in the job's list.
struct Placing {
  std::span<FileItem> files;
  std::size_t first;
};

// Puts each folder's files between those of the folder above, which gives the order of names without a sort.
// The map's order is that of a walk down the tree.
std::vector<Placing> place_files(std::map<std::string, Listing>& all, std::size_t& next) {
  std::vector<Placing> placings;
  std::vector<std::pair<std::string_view, std::span<FileItem>>> open;  // folders, and their files to place
  const auto place = [&](std::size_t count) {
    std::span<FileItem>& rest = open.back().second;
    if (count != 0) placings.push_back({rest.first(count), std::exchange(next, next + count)});
    rest = rest.subspan(count);
  };
  for (auto& [prefix, found] : all) {
    for (; !open.empty() && !prefix.starts_with(open.back().first); open.pop_back())
      place(open.back().second.size());
    if (!open.empty()) {
      const std::span<FileItem> rest = open.back().second;
      const auto is_later = [&folder = prefix](const FileItem& file) { return file.path >= folder; };
      place(static_cast<std::size_t>(std::ranges::find_if(rest, is_later) - rest.begin()));
    }
    open.emplace_back(prefix, found.files);
  }
  for (; !open.empty(); open.pop_back()) place(open.back().second.size());
  return placings;
}

void gather(std::map<std::string, Listing>& all, Listing& whole, unsigned threads) {
  constexpr std::size_t kWorthThreads = 1 << 14;
  std::vector<FileItem>& files = whole.files;
  const std::size_t before = files.size();
  std::size_t count = before;
  const std::vector<Placing> placings = place_files(all, count);
  if (files.empty()) reserve_in_huge_pages(files, count);
  files.resize(count);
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
              const Workload& each, Listing& listing, Job& job) {
  std::mutex mutex;
  std::map<std::string, Listing> all;
  std::size_t count = listing.files.size();
  walk(root_prefix + name_prefix, job.engine.threads(), [&](const Folder& folder) {
    Found found = FolderScan(folder, root_prefix.size(), filter).run();
    job.progress.advance(found.listing.files.size());
    const std::lock_guard lock(mutex);
    count += found.listing.files.size();
    job.engine.expect(each * count);
    all.emplace(folder.prefix, std::move(found.listing));
    return std::move(found.folders);
  });
  gather(all, listing, job.engine.threads());
}

}  // namespace falcongpu
