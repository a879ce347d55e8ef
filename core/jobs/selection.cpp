#include "core/jobs/selection.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/listed_files.hpp"
#include "core/jobs/tree_files.hpp"

namespace falcongpu {
namespace {

std::string name_in_root(const std::string& root, const std::string& path) {
  std::optional<std::string> name = relative_to(root, path);
  if (!name) throw Error(concat(path, " is not inside --root ", root), "give a --root that holds every path");
  return std::move(*name);
}

// As a shell's * gives X and X.fsig together.
bool is_signature_of_another(const std::string& path, const std::set<std::string_view>& operands) {
  const std::optional<std::string_view> signed_path = without_signature_ending(path);
  return signed_path && operands.contains(*signed_path) && !is_folder(std::string(*signed_path));
}

void add_file_operand(const std::string& path, const Selection& selection, const Filter& filter,
                      Intent intent, Job& job) {
  const std::string name =
      selection.root ? name_in_root(*selection.root, path) : std::string(last_component(path));
  if (fault_in_name(name))
    throw Error(concat("there is no file or folder ", excerpt(path)), "check the path");
  if (!filter.wants(name) || filter.is_own_output(path)) return;
  if (intent == Intent::sign && last_component(name).starts_with(kTemporaryPrefix)) return;
  FileItem& file = job.report.files.emplace_back(selection.root ? as_prefix(*selection.root) + name : path,
                                                 name.size(), Source::operand);
  file.name_is_loose = !selection.root;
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

Scope select_operands(const Selection& selection, const Filter& filter, Intent intent, const Workload& each,
                      Job& job) {
  if (!selection.root && std::ranges::count_if(selection.paths, is_folder) > 1) {
    throw Error("several folders need --root, which tells their files' names apart",
                "add --root with a folder that holds them all");
  }
  Scope scope;
  const std::set<std::string_view> operands(selection.paths.begin(), selection.paths.end());
  for (const std::string& path : selection.paths) {
    if (!is_folder(path)) {
      if (!is_signature_of_another(path, operands)) add_file_operand(path, selection, filter, intent, job);
      continue;
    }
    require_shard_outputs_outside(selection, path);
    const std::string name = selection.root ? name_in_root(*selection.root, path) : "";
    if (!name.empty() && filter.exclusions().covers(name)) continue;
    scope.prefix = as_prefix(selection.root.value_or(path));
    scope.whole_folders.push_back(as_prefix(name));
    add_tree(scope.prefix, scope.whole_folders.back(), {selection, filter, intent, each}, job);
  }
  return scope;
}

void require_signatures_apart_from_outputs(const Selection& selection, const std::vector<FileItem>& files) {
  if (selection.layout == Layout::bundle) return;
  for (const std::string& output : {selection.report, selection.bundle}) {
    if (!output.ends_with(selection.layout == Layout::raw ? kRawEnding : kSidecarEnding)) continue;
    const std::string_view stem = last_component(without_signature_ending(output).value_or(""));
    const auto owns_it = [&](const FileItem& file) {
      return last_component(file.path) == stem && same_file(folder_of(file.path), folder_of(output));
    };
    if (std::ranges::none_of(files, owns_it)) continue;
    if (output == selection.report) throw ReportInTheWay(output);
    throw Error(concat("--bundle ", output, " is where a sidecar goes"),
                "choose another name for the bundle");
  }
}

void put_in_order(std::vector<FileItem>& files, unsigned threads) {
  const auto out_of_order = [&files](std::size_t at) {
    return at != 0 && files[at].name() <= files[at - 1].name();
  };
  if (places_where(files.size(), threads, out_of_order).empty()) return;
  sort_by_name(files);
  if (const auto twin = std::ranges::adjacent_find(files, {}, &FileItem::name); twin != files.end()) {
    const std::string message =
        concat("two files have the name ", twin->name(), ": ", twin->path, " and ", std::next(twin)->path);
    files.clear();
    throw Error(message, "name each file once, with a --root that tells them apart");
  }
}

}  // namespace

Filter::Filter(const Selection& selection)
    : exclusions_(selection.excludes), shard_(selection.shard.value_or(Shard{})), report_(selection.report) {
  for (const std::string& output : {selection.bundle, selection.report}) {
    if (output.empty() || output == "-") continue;
    outputs_.push_back(output);
    outputs_.push_back(through_links(output));
  }
}

bool Filter::is_own_output(const std::string& path) const {
  const auto is_this = [&path](const std::string& output) {
    return last_component(output) == last_component(path) && same_file(folder_of(output), folder_of(path));
  };
  if (std::ranges::none_of(outputs_, is_this)) return false;
  if (same_file(report_, path) && !is_free_for_report(path)) throw ReportInTheWay(report_);
  return true;
}

bool leads_out_of_tree(const Selection& selection, const std::string& output) {
  return std::ranges::any_of(selection.paths, [&output](const std::string& path) {
    return !output.empty() && is_folder(path) && relative_to(path, output) &&
           !really_lies_in(path, through_links(output));
  });
}

Scope select_files(const Selection& selection, Intent intent, const Workload& each, Job& job) {
  if (selection.root && !selection.trust_digests && !is_folder(*selection.root)) {
    throw Error(concat("--root ", *selection.root, " is not a folder"), "check the path");
  }
  if (intent == Intent::sign && leads_out_of_tree(selection, selection.bundle))
    throw Error(concat("--bundle ", selection.bundle, " is a link that leads out of the tree"),
                "remove it, or name its target");
  job.progress.begin("listing", 0);
  const Filter filter(selection);
  Scope scope;
  if (selection.manifest) {
    add_manifest(selection, filter, intent, job.report);
  } else {
    scope = select_operands(selection, filter, intent, each, job);
  }
  std::vector<FileItem>& files = job.report.files;
  put_in_order(files, job.engine.threads());
  require_signatures_apart_from_outputs(selection, files);
  job.engine.expect(each * files.size());
  return scope;
}

void require_some_files(const Selection& selection, Intent intent, const Report& report) {
  if (!report.files.empty() || !report.pruned.empty() || selection.shard) return;
  const std::string place =
      selection.manifest.value_or(selection.paths.empty() ? "" : selection.paths.front());
  throw Error(concat("nothing to ", intent == Intent::sign ? "sign" : "verify", ": ",
                     place == "-" ? "standard input" : place,
                     selection.paths.size() > 1 ? " and the other paths give" : " gives", " no files"),
              selection.excludes.empty() ? "check the path" : "check the path and --exclude");
}

}  // namespace falcongpu
