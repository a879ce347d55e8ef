#include "core/sources/listing.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/output.hpp"
#include "core/files/paths.hpp"
#include "core/sources/list_chain.hpp"
#include "core/sources/report_place.hpp"
#include "core/sources/tree_files.hpp"
#include "core/sources/tree_links.hpp"

namespace falcongpu {
namespace {

std::string name_in_root(const std::string& root, const std::string& path) {
  std::optional<std::string> name = relative_to(root, path);
  if (!name) throw Error(Code::outside_root, concat(path, " is not inside the root ", root));
  return std::move(*name);
}

Entry file_operand(const std::string& path, const Scope& scope) {
  const Selection& selection = scope.selection;
  if (path == "-" || (!scope.layout.ending().empty() && !scope.layout.signature)) refuse_stream(path);
  const std::string name =
      selection.root ? name_in_root(*selection.root, path) : std::string(last_component(path));
  if (fault_in_name(name)) throw Error(Code::absent, "there is no file or folder " + excerpt(path));
  Entry file(selection.root ? as_prefix(*selection.root) + name : path, name.size(), Origin::operand);
  file.name_is_loose = !selection.root;
  return file;
}

void require_shard_outputs_outside(const Scope& scope, const std::string& folder) {
  if (!scope.selection.shard) return;
  for (const std::string& output : {scope.layout.bundle, scope.report}) {
    if (!output.empty() && output != "-" && relative_to(folder, output)) {
      throw Error(
          Code::shard_output_in_tree,
          concat(output, " lies in ", folder, ", where the other shards would take it for a file to cover"));
    }
  }
}

void add_operands(const Filter& filter, Listing& listing, const Context& context) {
  const Selection& selection = filter.scope().selection;
  if (!selection.root && std::ranges::count_if(selection.paths, is_folder) > 1) {
    throw Error(Code::needs_root, "several folders were given, and nothing tells their files' names apart");
  }
  if (selection.root) listing.root_prefix = as_prefix(*selection.root);
  Entries operands;
  for (const std::string& path : selection.paths) {
    if (!is_folder(path)) {
      operands.push_back(file_operand(path, filter.scope()));
      continue;
    }
    require_shard_outputs_outside(filter.scope(), path);
    const std::string name = selection.root ? name_in_root(*selection.root, path) : "";
    if (!name.empty() && filter.exclusions().covers(name)) {
      filter.skip(name, Skip::excluded, listing.skips);
      continue;
    }
    listing.root_prefix = as_prefix(selection.root.value_or(path));
    listing.whole_folders.push_back(as_prefix(name));
    add_tree(*listing.root_prefix, listing.whole_folders.back(), filter, listing, context);
  }
  std::ranges::sort(listing.whole_folders);
  std::erase_if(operands, [&listing](const Entry& operand) {  // a signature that a walk has met has its place
    if (operand.name_is_loose || !without_signature_ending(operand.name()) || !is_present(operand.path))
      return false;
    std::string_view folder = operand.name();
    do {
      folder = folder.substr(0, folder.rfind('/', folder.size() - 2) + 1);
      if (std::ranges::binary_search(listing.whole_folders, folder, std::less())) return true;
    } while (!folder.empty());
    return false;
  });
  sort_by_name(operands);
  filter.sift(std::move(operands), listing);
}

void require_signatures_apart_from_outputs(const Scope& scope, const Entries& files) {
  const std::string_view ending = scope.layout.ending();
  for (const std::string& given : {scope.report, scope.layout.bundle}) {
    for (const std::string& output : {given, through_links(given)}) {
      if (ending.empty() || !output.ends_with(ending)) continue;
      const std::string_view stem = last_component(without_signature_ending(output).value_or(""));
      const auto owns_it = [&](const Entry& file) {
        return last_component(file.path) == stem && same_file(folder_of(file.path), folder_of(output));
      };
      if (std::ranges::none_of(files, owns_it)) continue;
      if (given == scope.report) throw report_in_the_way(given);
      throw Error(Code::bundle_in_the_way, concat("the bundle ", given, " is where a sidecar goes"));
    }
  }
}

void put_in_order(Entries& files, unsigned threads) {
  const auto out_of_order = [&files](std::size_t at) {
    return at != 0 && files[at].name() <= files[at - 1].name();
  };
  if (places_where(files.size(), threads, out_of_order).empty()) return;
  sort_by_name(files);
  if (const auto twin = std::ranges::adjacent_find(files, {}, &Entry::name); twin != files.end()) {
    throw Error(Code::same_name, concat("two files have the name ", twin->name(), ": ", twin->path, " and ",
                                        std::next(twin)->path));
  }
}

}  // namespace

bool leads_out_of_tree(const Selection& selection, const std::string& output) {
  return std::ranges::any_of(selection.paths, [&output](const std::string& path) {
    return !output.empty() && is_folder(path) && relative_to(path, output) &&
           !really_lies_in(path, through_links(output));
  });
}

void refuse_stream(const std::string& operand) {
  if (descriptor_named(operand) && (operand != "-" || !is_present(operand)))
    throw Error(Code::special_file, concat(name_of_input(operand), " is a stream, not a file with a name"));
}

void require_sense(const Scope& scope) {
  if (scope.selection.follows_links && (scope.layout.beside != Beside::nothing || scope.selection.manifest))
    throw Error(Code::usage, "links are followed only in folders, and for a bundle without sidecars");
}

void require_root_folder(const Selection& selection) {
  if (selection.root && !is_folder(*selection.root))
    throw Error(Code::root_not_folder, concat("the root ", *selection.root, " is not a folder"));
}

void Skips::absorb(Skips&& more) {
  std::ranges::move(more.named, std::back_inserter(named));
  unnamed += more.unnamed;
  signature_files += more.signature_files;
  other_shards_have_files |= more.other_shards_have_files;
  matching_patterns.merge(more.matching_patterns);
}

Listing list_entries(const Scope& scope, const ListingOptions& options, const Context& context) {
  const std::string& bundle = scope.layout.bundle;
  require_sense(scope);
  if (options.files_are_here) require_root_folder(scope.selection);
  if (options.intent == Intent::sign && leads_out_of_tree(scope.selection, bundle))
    throw Error(Code::bundle_link_leaves_tree,
                concat("the bundle ", bundle, " is reached through a link that leads out of the tree"));
  context.progress.begin("listing", 0);
  const Filter filter(scope, options);
  Listing listing;
  scope.selection.manifest ? add_manifest(filter, listing, context) : add_operands(filter, listing, context);
  put_in_order(listing.entries, context.threads);
  require_signatures_apart_from_outputs(scope, listing.entries);
  if (!scope.selection.follows_links) warn_of_uncovered_targets(listing.entries, listing, filter, context);
  filter.tell_of_matches(listing.skips);
  options.on_growth(listing.entries.size());
  return listing;
}

}  // namespace falcongpu
