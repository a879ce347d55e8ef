#include "core/jobs/prepare_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/files/fragile_folders.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"
#include "core/sources/report_place.hpp"

namespace falcongpu {
namespace {

void remove_orphans(Entries orphans, bool dry_run, Report& report) {
  Entries stuck;
  std::map<std::string, std::string> one_in_each_folder;
  for (Entry& orphan : orphans) {
    if (dry_run || unlink(orphan.path.c_str()) == 0) {
      if (!dry_run) one_in_each_folder.try_emplace(folder_of(orphan.path), orphan.path);
      report.pruned.emplace_back(orphan.name());
      report.skips.named.push_back({report.pruned.back(), Skip::orphan});
    } else {
      orphan.settle({Status::error, FileError::from_errno("remove", orphan.path, errno).why()});
      stuck.push_back(std::move(orphan));
    }
  }
  report.add(std::move(stuck));
  report.sort_by_name();
  for (const auto& [folder, path] : one_in_each_folder) sync_folder_of(path);
}

void report_as_missing(const Entries& orphans, Report& report) {
  Entries gone;
  for (const Entry& orphan : orphans) {
    gone.emplace_back(std::string(without_signature_ending(orphan.path).value()),
                      orphan.name().size() - kSidecarEnding.size(), Origin::walked_file)
        .settle({Status::missing, {Code::not_new, "its signature is there, but the file is not"}});
  }
  report.add(std::move(gone));
  report.sort_by_name();
}

// A walk takes a raw or damaged signature whose file is gone for an ordinary file, which would count as new.
void reject_lone_signatures(std::string_view ending, Job& job) {
  const auto is_lone = [ending](const Entry& file) {
    if (!file.will_be_opened() || file.signature_file != KnownType::absent || !file.name().ends_with(ending))
      return false;
    const std::string start = start_of_file(file.path);
    return ending == kRawEnding ? looks_like_signature(bytes_of(start)) : holds_lines(start);
  };
  for (const std::size_t index : job.find_entries(is_lone))
    job.report.entries[index].settle(
        {Status::missing, {Code::not_new, "it is a signature, and its file is not there"}});
}

// The place of one entry for each spelling of a folder.
std::vector<std::size_t> first_in_each_folder(const Job& job) {
  const Entries& entries = job.report.entries;
  const auto prefix_of = [&entries](std::size_t at) {
    return std::string_view(entries[at].path).substr(0, entries[at].path.rfind('/') + 1);
  };
  const auto enters_folder = [&](std::size_t at) { return at == 0 || prefix_of(at) != prefix_of(at - 1); };
  std::vector<std::size_t> places = places_where(entries.size(), job.threads, enters_folder);
  std::set<std::string_view> seen;
  std::erase_if(places, [&](std::size_t at) { return !seen.insert(prefix_of(at)).second; });
  return places;
}

// Whether excluding that folder would pass over the file, and leave some others.
bool can_exclude(const std::string& folder, const Entry& file, const Entries& all) {
  const Exclusions exclusions({folder});
  const auto is_covered = [&exclusions](const Entry& entry) { return exclusions.covers(entry.name()); };
  return is_covered(file) && !std::ranges::all_of(all, is_covered);
}

}  // namespace

void require_harmless_folders(Job& job) {
  const Entries& entries = job.report.entries;
  FragileFolders fragile;
  for (const std::size_t at : first_in_each_folder(job)) {
    const std::optional<FragileFolder> folder = fragile.find(folder_of(entries[at].path));
    if (!folder) continue;
    const bool is_git = folder->owner == FragileFolder::Owner::git;
    const std::string name(last_component(folder->path));
    const Code code = !is_git                                   ? Code::oci_blobs
                      : can_exclude(name, entries[at], entries) ? Code::fragile_folder
                                                                : Code::all_in_fragile_folder;
    throw Error(code,
                concat("signatures in ", folder->path, " would break ",
                       is_git ? "a Git repository" : "an OCI layout", ", so none was written"),
                name);
  }
}

void keep_signatures_in_root(Job& job) {
  std::map<std::string, bool> may_write;
  const auto is_listed = [](const Entry& file) { return file.origin == Origin::listed; };
  for (const std::size_t index : job.find_entries(is_listed)) {
    Entry& file = job.report.entries[index];
    const auto [place, is_new] = may_write.try_emplace(folder_of(file.path));
    if (is_new) place->second = really_lies_in(file.path.substr(0, file.name_at), place->first);
    if (place->second) continue;
    file.settle({Status::error,
                 {Code::link_leaves_root,
                  "a link leads its folder out of the root, so no signature is written there"}});
  }
}

void refuse_shared_sidecars(Job& job) {
  std::unordered_map<std::string, std::string> real_folders;
  std::set<std::string_view> distinct;
  for (const std::size_t at : first_in_each_folder(job)) {
    const std::string folder = folder_of(job.report.entries[at].path);
    distinct.insert(real_folders.try_emplace(folder, real_path(folder)).first->second);
  }
  if (distinct.size() == real_folders.size()) return;
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> names;
  for (Entry& entry : job.report.entries) {
    const auto [first, is_new] =
        names.try_emplace({real_folders.at(folder_of(entry.path)), last_component(entry.path)}, entry.name());
    if (!is_new)
      entry.settle({Status::error,
                    {Code::shared_sidecar,
                     concat("it is ", first->second, " under another name, and they have one sidecar")}});
  }
}

void remove_temporaries(const Layout& layout, const Listing& listing, Job& job) {
  for (const std::string& path : listing.temporaries) remove_if_abandoned(path);
  if (!layout.ending().empty()) {
    const auto was_not_walked = [](const Entry& file) {
      return (file.origin == Origin::operand || file.origin == Origin::listed) && !file.settled;
    };
    std::set<std::string> folders;
    for (const std::size_t index : job.find_entries(was_not_walked))
      folders.insert(folder_of(job.report.entries[index].path));
    for (const std::string& folder : folders) remove_abandoned_in(folder);
  }
}

void deal_with_orphans(Entries orphans, const SignRequest& request, Job& job) {
  if (request.only_new && !request.layout.has_bundle()) reject_lone_signatures(request.layout.ending(), job);
  if (orphans.empty()) return;
  sort_by_name(orphans);
  if (request.prune) return remove_orphans(std::move(orphans), request.dry_run, job.report);
  if (request.only_new && !request.layout.has_bundle()) return report_as_missing(orphans, job.report);
  job.warnings.add({Code::orphans, concat(counted(orphans.size(), "signature"), " without a file, such as ",
                                          orphans.front().path, ", will fail verify")});
}

}  // namespace falcongpu
