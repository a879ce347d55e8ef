#include "core/jobs/selection.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/listed_files.hpp"
#include "core/jobs/report_place.hpp"
#include "core/jobs/tree_files.hpp"

namespace falcongpu {
namespace {

std::string name_in_root(const std::string& root, const std::string& path) {
  std::optional<std::string> name = relative_to(root, path);
  if (!name) throw Error(concat(path, " is not inside --root ", root), "give a --root that holds every path");
  return std::move(*name);
}

FileItem file_operand(const std::string& path, const Selection& selection) {
  const std::string name =
      selection.root ? name_in_root(*selection.root, path) : std::string(last_component(path));
  if (fault_in_name(name))
    throw Error(concat("there is no file or folder ", excerpt(path)), "check the path");
  FileItem file(selection.root ? as_prefix(*selection.root) + name : path, name.size(), Source::operand);
  file.name_is_loose = !selection.root;
  return file;
}

void require_shard_outputs_outside(const Selection& selection, const std::string& folder) {
  if (!selection.shard) return;
  for (const std::string& output : {selection.bundle, selection.report}) {
    if (!output.empty() && output != "-" && relative_to(folder, output)) {
      throw Error(
          concat(output, " lies in ", folder, ", where the other shards would take it for a file to cover"),
          "put each shard's bundle and report outside the tree");
    }
  }
}

void add_operands(const Filter& filter, const Workload& each, Listing& listing, Job& job) {
  const Selection& selection = filter.selection();
  if (!selection.root && std::ranges::count_if(selection.paths, is_folder) > 1) {
    throw Error("several folders need --root, which tells their files' names apart",
                "add --root with a folder that holds them all");
  }
  if (selection.root) listing.root_prefix = as_prefix(*selection.root);
  std::vector<FileItem> operands;
  for (const std::string& path : selection.paths) {
    if (!is_folder(path)) {
      operands.push_back(file_operand(path, selection));
      continue;
    }
    require_shard_outputs_outside(selection, path);
    const std::string name = selection.root ? name_in_root(*selection.root, path) : "";
    if (!name.empty() && filter.exclusions().covers(name)) {
      filter.skip(name, Skip::excluded, listing.skips);
      continue;
    }
    listing.root_prefix = as_prefix(selection.root.value_or(path));
    listing.whole_folders.push_back(as_prefix(name));
    add_tree(*listing.root_prefix, listing.whole_folders.back(), filter, each, listing, job);
  }
  sort_by_name(operands);
  filter.sift(std::move(operands), listing);
}

void require_signatures_apart_from_outputs(const Selection& selection, const std::vector<FileItem>& files) {
  const std::string_view ending = signature_ending(selection.layout);
  for (const std::string& given : {selection.report, selection.bundle}) {
    for (const std::string& output : {given, through_links(given)}) {
      if (ending.empty() || !output.ends_with(ending)) continue;
      const std::string_view stem = last_component(without_signature_ending(output).value_or(""));
      const auto owns_it = [&](const FileItem& file) {
        return last_component(file.path) == stem && same_file(folder_of(file.path), folder_of(output));
      };
      if (std::ranges::none_of(files, owns_it)) continue;
      if (given == selection.report) throw ReportInTheWay(given);
      throw Error(concat("--bundle ", given, " is where a sidecar goes"),
                  "choose another name for the bundle");
    }
  }
}

void put_in_order(std::vector<FileItem>& files, unsigned threads) {
  const auto out_of_order = [&files](std::size_t at) {
    return at != 0 && files[at].name() <= files[at - 1].name();
  };
  if (places_where(files.size(), threads, out_of_order).empty()) return;
  sort_by_name(files);
  if (const auto twin = std::ranges::adjacent_find(files, {}, &FileItem::name); twin != files.end()) {
    throw Error(
        concat("two files have the name ", twin->name(), ": ", twin->path, " and ", std::next(twin)->path),
        "name each file once, with a --root that tells them apart");
  }
}

}  // namespace

bool leads_out_of_tree(const Selection& selection, const std::string& output) {
  return std::ranges::any_of(selection.paths, [&output](const std::string& path) {
    return !output.empty() && is_folder(path) && relative_to(path, output) &&
           !really_lies_in(path, through_links(output));
  });
}

void require_root_folder(const Selection& selection) {
  if (selection.root && !selection.trust_digests && !is_folder(*selection.root))
    throw Error(concat("--root ", *selection.root, " is not a folder"), "check the path");
}

Listing select_files(const Selection& selection, Intent intent, const Workload& each, Job& job) {
  require_root_folder(selection);
  if (intent == Intent::sign && leads_out_of_tree(selection, selection.bundle))
    throw Error(concat("--bundle ", selection.bundle, " is a link that leads out of the tree"),
                "remove it, or name its target");
  job.progress.begin("listing", 0);
  const Filter filter(selection, intent);
  Listing listing;
  selection.manifest ? add_manifest(filter, listing, job) : add_operands(filter, each, listing, job);
  put_in_order(listing.files, job.engine.threads());
  require_signatures_apart_from_outputs(selection, listing.files);
  job.engine.expect(each * listing.files.size());
  job.report.files = std::move(listing.files);
  job.report.skips.absorb(std::move(listing.skips));
  return listing;
}

void require_some_files(const Selection& selection, Intent intent, const Report& report) {
  if (!report.files.empty() || report.skips.other_shards_have_files) return;
  const std::string place =
      selection.manifest.value_or(selection.paths.empty() ? "" : selection.paths.front());
  throw Error(concat("nothing to ", intent == Intent::sign ? "sign" : "verify", ": ",
                     place == "-" ? "standard input" : place,
                     selection.paths.size() > 1 ? " and the other paths give" : " gives", " no files"),
              selection.excludes.empty() ? "check the path" : "check the path and --exclude");
}

}  // namespace falcongpu
