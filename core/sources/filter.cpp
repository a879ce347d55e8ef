#include "core/sources/filter.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/files/output.hpp"
#include "core/files/paths.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

// A stranger's link must not get just any file skipped.
bool may_stand_for(const std::string& target, const std::string& link, Skip kind) {
  const std::filesystem::path extension = std::filesystem::path(link).extension();
  return descriptor_named(link) || (kind == Skip::bundle && target.ends_with(kSidecarEnding)) ||
         (!extension.empty() && target.ends_with(extension.native()));
}

bool lie_together(const std::string& first, const std::string& second) {
  const std::string folder = folder_of(first);
  const std::string other = folder_of(second);
  return folder == other || same_file(folder, other);
}

}  // namespace

Filter::Filter(const Scope& scope, ListingOptions options)
    : scope_(scope),
      options_(std::move(options)),
      exclusions_(scope.selection.excludes),
      shard_(scope.selection.shard.value_or(Shard{})),
      ending_(scope.layout.ending()) {
  for (const auto& [path, kind] :
       {std::pair{scope.layout.bundle, Skip::bundle}, {scope.report, Skip::report}}) {
    if (path.empty() || path == "-") continue;
    outputs_.push_back({path, kind, false});
    const std::string target = through_links(path);
    const bool odd = !may_stand_for(target, path, kind);
    const bool only_read = kind == Skip::bundle && options_.intent == Intent::verify;
    if (target != path && !(odd && only_read)) outputs_.push_back({target, kind, odd});
  }
}

bool Filter::has_own_signature(const std::string& path) const {
  return !ending_.empty() && access(concat(path, ending_).c_str(), F_OK) == 0;
}

bool Filter::is_bundle_itself(const std::string& path) const {
  return last_component(path) == last_component(scope_.layout.bundle) &&
         absolute_path(path) == absolute_path(scope_.layout.bundle);
}

std::optional<Skip> Filter::output_at(const std::string& path) const {
  const auto output = std::ranges::find_if(outputs_, [&path](const Output& each) {
    return last_component(each.path) == last_component(path) && lie_together(each.path, path);
  });
  if (output == outputs_.end()) return std::nullopt;
  if (output->kind == Skip::report) {
    if (output->behind_odd_link || !is_free_for_report(path) ||
        (options_.intent == Intent::verify && has_own_signature(path)))
      throw report_in_the_way(scope_.report);
  } else if (output->behind_odd_link) {
    throw Error(Code::bundle_link_hides_file, concat("the bundle ", scope_.layout.bundle, " is a link to ",
                                                     path, ", which verify would take for an ordinary file"));
  }
  return output->kind;
}

void Filter::require_no_output_behind(const std::string& link) const {
  for (const Output& output : outputs_) {
    if ((output.kind == Skip::bundle && options_.intent == Intent::verify) || !same_file(output.path, link))
      continue;
    if (output.kind == Skip::report) throw report_in_the_way(scope_.report);
    throw Error(Code::bundle_behind_link,
                concat("the link ", link, " leads to the bundle, which cannot sign itself"));
  }
}

std::optional<Skip> Filter::reason_to_skip(const std::string& path, std::string_view name, Origin origin,
                                           Stem stem) const {
  const bool listed = origin == Origin::listed;
  const bool our_ending = !ending_.empty() && name.ends_with(ending_);
  const bool walked = !listed && origin != Origin::operand;  // and so in no excluded folder
  const bool excluded = walked ? exclusions_.matches(name) : exclusions_.covers(name);
  if (our_ending && stem == Stem::checked)
    return in_shard(name.substr(0, name.size() - ending_.size())) ? Skip::signature_file : Skip::other_shard;
  if (excluded) return Skip::excluded;
  const std::optional<Skip> output = output_at(path);
  if (output == Skip::bundle && options_.intent == Intent::sign &&
      !walked) {  // a glob or a list may name an old bundle
    const std::string start = start_of_file(path);
    if (!start.empty() && !holds_lines(start))
      throw Error(Code::bundle_in_the_way,
                  concat("the bundle would overwrite ", path, ", which is to be signed"));
  }
  if (output) return output;
  if (options_.intent == Intent::sign && is_temporary(name)) return Skip::temporary;
  if (stem == Stem::absent || (listed && !our_ending) || has_own_signature(path)) return std::nullopt;
  if (parses_as_signature(path) || (listed && !is_present(path))) return Skip::signature;
  return std::nullopt;
}

void Filter::skip(std::string_view name, Skip why, Skips& skips) const {
  if (why == Skip::signature_file) {
    ++skips.signature_files;
  } else if (why == Skip::other_shard && scope_.report.empty()) {
    ++skips.unnamed;
  } else {
    skips.named.push_back({std::string(name), why});
  }
}

void Filter::set_aside(Entry file, Skip why, Listing& listing) const {
  if (why == Skip::temporary && file.origin == Origin::walked_file) listing.temporaries.push_back(file.path);
  const bool bundle_may_name_it =
      options_.intent == Intent::verify && scope_.layout.has_bundle() &&
      (why == Skip::signature || (why == Skip::folder && !exclusions_.covers(file.name())) ||
       (why == Skip::bundle && !is_bundle_itself(file.path)));
  if (!bundle_may_name_it || !in_shard(file.name())) return skip(file.name(), why, listing.skips);
  file.skip_unless_named = why;
  listing.unless_named.push_back(std::move(file));
}

bool Filter::admit(const Entry& file, Skips& skips) const {
  if (in_shard(file.name()) || file.settled) return true;
  if (file.origin == Origin::operand && access(file.path.c_str(), F_OK) != 0)
    return true;  // to fail here too
  skip(file.name(), Skip::other_shard, skips);
  skips.other_shards_have_files = true;
  return false;
}

void Filter::tell_of_matches(Skips& skips) const {
  const std::vector<std::string>& patterns = scope_.selection.excludes;
  for (std::size_t at = 0; at < patterns.size(); ++at) {
    if (exclusions_.has_matched(at)) skips.matching_patterns.insert(patterns[at]);
  }
}

void Filter::sift(Entries entries, Listing& listing) const {
  std::vector<std::optional<Skip>> reasons;
  reasons.reserve(entries.size());
  const auto stem_of = [&](const Entry& entry) {  // which sorts before the entry
    const std::optional<std::string_view> name = without_signature_ending(entry.name());
    const auto stem = name ? std::ranges::lower_bound(entries, *name, {}, &Entry::name) : entries.end();
    if (stem == entries.end() || stem->name() != *name || !lie_together(stem->path, entry.path))
      return Stem::absent;
    return reasons[static_cast<std::size_t>(stem - entries.begin())] ? Stem::skipped : Stem::checked;
  };
  for (const Entry& entry : entries)
    reasons.push_back(reason_to_skip(entry.path, entry.name(), entry.origin, stem_of(entry)));
  std::size_t kept = 0;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    if (reasons[at]) {
      set_aside(std::move(entries[at]), *reasons[at], listing);
    } else if (admit(entries[at], listing.skips) && kept++ != at) {
      entries[kept - 1] = std::move(entries[at]);
    }
  }
  entries.resize(kept);
  if (listing.entries.empty()) return listing.entries.swap(entries);
  std::ranges::move(entries, std::back_inserter(listing.entries));
}

}  // namespace falcongpu
