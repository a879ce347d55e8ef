#include "core/jobs/prepare_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/files/fragile_folders.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

void prune(const std::vector<FileItem>& orphans, Report& report) {
  std::map<std::string, std::string> one_in_each_folder;
  for (const FileItem& orphan : orphans) {
    if (unlink(orphan.path.c_str()) == 0) {
      one_in_each_folder.try_emplace(folder_of(orphan.path), orphan.path);
      report.pruned.emplace_back(orphan.name());
      report.skips.named.push_back({report.pruned.back(), Skip::orphan});
    } else {
      const FileError error = FileError::from_errno("remove", orphan.path, errno);
      report.files.emplace_back(orphan.path, orphan.name().size(), Source::walked_file).fail(error);
    }
  }
  if (report.pruned.size() != orphans.size()) sort_by_name(report.files);
  for (const auto& [folder, path] : one_in_each_folder) sync_folder_of(path);
}

}  // namespace

void require_harmless_folders(const Selection& selection, Job& job) {
  const std::vector<FileItem>& files = job.report.files;
  const auto prefix_of = [&files](std::size_t at) {
    return std::string_view(files[at].path).substr(0, files[at].path.rfind('/') + 1);
  };
  const auto enters_folder = [&](std::size_t at) { return at == 0 || prefix_of(at) != prefix_of(at - 1); };
  FragileFolders fragile;
  std::set<std::string_view> seen;
  for (const std::size_t at : places_where(files.size(), job.engine.threads(), enters_folder)) {
    if (!seen.insert(prefix_of(at)).second) continue;
    const std::optional<FragileFolder> folder = fragile.find(folder_of(files[at].path));
    if (!folder) continue;
    throw Error(
        concat("signatures in ", folder->path, " would break ", folder->what, ", so none was written"),
        concat("pass over it with --exclude ", shell_word(last_component(folder->path)),
               ", or sign with --bundle", has_bundle(selection.layout) ? " alone" : ""));
  }
}

void keep_signatures_in_root(Job& job) {
  std::map<std::string, bool> may_write;
  const auto is_listed = [](const FileItem& file) { return file.source == Source::listed; };
  for (const std::size_t index : find_files(job, is_listed)) {
    FileItem& file = job.report.files[index];
    const auto [place, is_new] = may_write.try_emplace(folder_of(file.path));
    if (is_new) place->second = really_lies_in(file.path.substr(0, file.name_at), place->first);
    if (place->second) continue;
    file.conclude({Status::error,
                   {"a link leads its folder out of the root, so no signature is written there",
                    "sign it with --bundle, or give a --root that holds the link's target"}});
  }
}

void clear_leftovers(const Selection& selection, Listing& listing, Job& job) {
  for (const std::string& path : listing.temporaries) remove_if_abandoned(path);
  if (selection.layout != Layout::bundle) {
    const auto was_not_walked = [](const FileItem& file) {
      return (file.source == Source::operand || file.source == Source::listed) &&
             file.status == Status::pending;
    };
    std::set<std::string> folders;
    for (const std::size_t index : find_files(job, was_not_walked))
      folders.insert(folder_of(job.report.files[index].path));
    for (const std::string& folder : folders) remove_abandoned_in(folder);
  }
  if (listing.orphans.empty()) return;
  sort_by_name(listing.orphans);
  if (selection.prune) return prune(listing.orphans, job.report);
  job.report.warn({concat(counted(listing.orphans.size(), "signature"), " without a file, such as ",
                          listing.orphans.front().path, ", will fail verify"),
                   "remove them with --prune"});
}

}  // namespace falcongpu
