#include "core/jobs/tree_files.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {
namespace {

bool parses_as_signature(const std::string& path) {
  if (path.ends_with(kRawEnding))
    return degree_of_signature(read_raw_signature(path).value_or(Bytes())).has_value();
  const std::optional<Sidecar> sidecar = read_sidecar(path);
  return sidecar && sidecar->fault.empty();
}

// One folder's share of the tree.
struct Found {
  std::vector<FileItem> files;
  std::vector<std::string> folders;
  std::vector<std::string> orphans;
};

class FolderScan {
 public:
  FolderScan(const Folder& folder, std::size_t root_size, const TreeRules& rules)
      : folder_(folder), root_size_(root_size), rules_(rules), layout_(rules.selection.layout) {}

  Found run() {
    if (folder_.failure) {
      const std::string path = folder_of(folder_.prefix);
      const std::size_t name_size = path.size() > root_size_ ? path.size() - root_size_ : path.size();
      found_.files.emplace_back(path, name_size, Source::walked_file).fail(*folder_.failure);
    }
    found_.files.reserve(folder_.entries.size());
    std::string path = folder_.prefix;
    for (const FolderEntry& entry : folder_.entries)
      consider(entry, path.replace(folder_.prefix.size(), std::string::npos, entry.name));
    if (found_.files.size() < folder_.entries.size() / 3) found_.files.shrink_to_fit();  // as in a shard
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string_view name_of_path(std::string_view path) const { return path.substr(root_size_); }

  void consider(const FolderEntry& entry, const std::string& path) {
    if (rules_.filter.exclusions().matches(name_of_path(path))) return;
    if (entry.type == EntryType::folder) return found_.folders.push_back(path + "/");
    if (rules_.filter.is_own_output(path)) return;
    if (entry.name.starts_with(kTemporaryPrefix) && rules_.intent == Intent::sign)
      return remove_if_abandoned(path);
    try {
      if (const auto stem = without_signature_ending(entry.name);
          stem && handled_as_signature(entry, path, *stem))
        return;
    } catch (const FileError&) {
      // Unreadable, so an ordinary file, which fails in its turn.
    }
    add(entry, path);
  }

  bool handled_as_signature(const FolderEntry& entry, const std::string& path, std::string_view stem) {
    const FolderEntry* const beside = folder_.find(stem);
    const bool regular = entry.type == EntryType::file;
    if (beside != nullptr && beside->type != EntryType::folder) {
      return layout_ != Layout::bundle || (regular && parses_as_signature(path));
    }
    if (!has_sidecars(layout_) || !regular || !entry.name.ends_with(kSidecarEnding)) return false;
    const Sidecar sidecar = read_sidecar(path).value_or(Sidecar{});
    const bool names_stem = !sidecar.entries.empty() && sidecar.fault.empty() &&
                            std::ranges::all_of(sidecar.entries, [stem](const Sidecar::Entry& each) {
                              return last_component(each.line.name) == stem;
                            });
    const bool is_bundle = sidecar.holds_seal() || (sidecar.entries.empty() && ends_in_seal(path));
    if (!is_bundle && !names_stem) return false;
    if (!is_bundle) note_orphan(path, folder_.prefix + std::string(stem), sidecar.entries.front().line.key);
    // A bundle must cover whatever stays in the tree.
    if (has_bundle(layout_) && (is_bundle || !rules_.selection.prune)) add(entry, path, true);
    return true;
  }

  void note_orphan(const std::string& path, const std::string& absent_path, const Fingerprint& key) {
    if (!rules_.filter.wants(name_of_path(absent_path))) return;
    if (rules_.intent == Intent::sign) return found_.orphans.push_back(path);
    FileItem& file =
        found_.files.emplace_back(absent_path, name_of_path(absent_path).size(), Source::walked_file);
    file.key = key;
    file.conclude({Status::missing,
                   {"its signature is there, but the file is not",
                    "restore the file, or remove the signature with sign --prune"}});
  }

  [[nodiscard]] Sighting look_for_signature_of(const FolderEntry& entry) const {
    const FolderEntry* const found =
        folder_.find(concat(entry.name, layout_ == Layout::raw ? kRawEnding : kSidecarEnding));
    if (found == nullptr) return Sighting::absent;
    return found->type == EntryType::file ? Sighting::regular_file : Sighting::none;
  }

  void add(const FolderEntry& entry, const std::string& path, bool bundle_only = false) {
    if (!rules_.filter.in_shard(name_of_path(path))) return;
    const bool link = entry.type == EntryType::link;
    FileItem& file = found_.files.emplace_back(path, name_of_path(path).size(),
                                               link ? Source::walked_link : Source::walked_file);
    file.bundle_only = bundle_only;
    if (layout_ != Layout::bundle) file.sidecar = look_for_signature_of(entry);
    if (entry.type == EntryType::special) {
      file.conclude({Status::error,
                     {"it is a pipe, socket or device, not a regular file",
                      "move it away, or pass over it with --exclude"}});
    } else if (link && layout_ == Layout::raw) {
      file.conclude({Status::error,
                     {"it is a link, which a raw signature cannot describe",
                      "name it on its own to follow it, or pass over it with --exclude"}});
    }
  }

  const Folder& folder_;
  std::size_t root_size_;
  const TreeRules& rules_;
  Layout layout_;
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
void place_files(std::map<std::string, Found>& all, const std::string& prefix, std::size_t& next,
                 std::vector<Placing>& placings) {
  Found& found = all.at(prefix);
  std::ranges::sort(found.folders);
  std::span<FileItem> rest = found.files;
  const auto place = [&](std::size_t count) {
    if (count != 0) placings.push_back({rest.first(count), std::exchange(next, next + count)});
    rest = rest.subspan(count);
  };
  for (const std::string& folder : found.folders) {
    const auto later =
        std::ranges::find_if(rest, [&folder](const FileItem& file) { return file.path >= folder; });
    place(static_cast<std::size_t>(later - rest.begin()));
    place_files(all, folder, next, placings);
  }
  place(rest.size());
}

void gather(std::map<std::string, Found>& all, const std::string& prefix, Job& job) {
  constexpr std::size_t kWorthThreads = 1 << 14;
  std::vector<FileItem>& files = job.report.files;
  const std::size_t before = files.size();
  std::size_t count = before;
  std::vector<Placing> placings;
  place_files(all, prefix, count, placings);
  if (files.empty()) reserve_in_huge_pages(files, count);
  files.resize(count);
  parallel_for(placings.size(), count - before < kWorthThreads ? 1 : job.engine.threads(),
               [&](std::size_t at) { std::ranges::move(placings[at].files, &files[placings[at].first]); });
}

void deal_with_orphans(std::vector<std::string> orphans, std::size_t root_size, bool prune, Report& report) {
  if (orphans.empty()) return;
  std::ranges::sort(orphans);
  if (!prune) {
    return report.warn({concat(counted(orphans.size(), "signature"), " without a file, such as ",
                               orphans.front(), ", will fail verify"),
                        "remove them with --prune"});
  }
  std::map<std::string, std::string> one_in_each_folder;
  for (const std::string& path : orphans) {
    if (unlink(path.c_str()) == 0) {
      one_in_each_folder.try_emplace(folder_of(path), path);
      report.pruned.push_back(path.substr(root_size));
    } else {
      const FileError error = FileError::from_errno("remove", path, errno);
      report.files.emplace_back(path, path.size() - root_size, Source::walked_file).fail(error);
    }
  }
  for (const auto& [folder, path] : one_in_each_folder) sync_folder_of(path);
}

}  // namespace

void add_tree(const std::string& root_prefix, const std::string& name_prefix, const TreeRules& rules,
              Job& job) {
  std::mutex mutex;
  std::map<std::string, Found> all;
  std::vector<std::string> orphans;
  std::size_t count = job.report.files.size();
  walk(root_prefix + name_prefix, job.engine.threads(), [&](const Folder& folder) {
    Found found = FolderScan(folder, root_prefix.size(), rules).run();
    job.progress.advance(found.files.size());
    const std::lock_guard lock(mutex);
    count += found.files.size();
    job.engine.expect(rules.each * count);
    std::ranges::move(found.orphans, std::back_inserter(orphans));
    return all.emplace(folder.prefix, std::move(found)).first->second.folders;
  });
  gather(all, root_prefix + name_prefix, job);
  deal_with_orphans(std::move(orphans), root_prefix.size(), rules.selection.prune, job.report);
}

}  // namespace falcongpu
