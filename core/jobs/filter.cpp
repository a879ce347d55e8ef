#include "core/jobs/filter.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/files/paths.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/report_place.hpp"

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

Filter::Filter(const Selection& selection, Intent intent)
    : selection_(selection),
      intent_(intent),
      exclusions_(selection.excludes),
      shard_(selection.shard.value_or(Shard{})),
      ending_(signature_ending(selection.layout)) {
  for (const auto& [path, kind] :
       {std::pair{selection.bundle, Skip::bundle}, {selection.report, Skip::report}}) {
    if (path.empty() || path == "-") continue;
    outputs_.push_back({path, kind, false});
    const std::string target = through_links(path);
    const bool odd = !may_stand_for(target, path, kind);
    const bool only_read = kind == Skip::bundle && intent == Intent::verify;
    if (target != path && !(odd && only_read)) outputs_.push_back({target, kind, odd});
  }
}

bool Filter::has_own_signature(const std::string& path) const {
  return !ending_.empty() && access(concat(path, ending_).c_str(), F_OK) == 0;
}

bool Filter::is_bundle_itself(const std::string& path) const {
  return last_component(path) == last_component(selection_.bundle) &&
         absolute_path(path) == absolute_path(selection_.bundle);
}

std::optional<Skip> Filter::output_at(const std::string& path) const {
  const auto output = std::ranges::find_if(outputs_, [&path](const Output& each) {
    return last_component(each.path) == last_component(path) && lie_together(each.path, path);
  });
  if (output == outputs_.end()) return std::nullopt;
  if (output->kind == Skip::report) {
    if (output->behind_odd_link || !is_free_for_report(path) ||
        (intent_ == Intent::verify && has_own_signature(path)))
      throw ReportInTheWay(selection_.report);
  } else if (output->behind_odd_link) {
    throw Error(concat("--bundle ", selection_.bundle, " is a link to ", path,
                       ", which verify would take for an ordinary file"),
                "remove the link, or give its target a name that ends in .fsig");
  }
  return output->kind;
}

std::optional<Skip> Filter::reason_to_skip(const std::string& path, std::string_view name, Source source,
                                           Stem stem) const {
  const bool listed = source == Source::listed;
  const bool our_ending = !ending_.empty() && name.ends_with(ending_);
  if (our_ending && stem == Stem::checked)
    return in_shard(name.substr(0, name.size() - ending_.size())) ? Skip::signature_file : Skip::other_shard;
  const bool walked = !listed && source != Source::operand;  // and so in no excluded folder
  if (walked ? exclusions_.matches(name) : exclusions_.covers(name)) return Skip::excluded;
  if (const std::optional<Skip> output = output_at(path)) return output;
  if (intent_ == Intent::sign && is_temporary(name)) return Skip::temporary;
  if (stem == Stem::absent || (listed && !our_ending) || has_own_signature(path)) return std::nullopt;
  if (parses_as_signature(path) || (listed && !is_present(path))) return Skip::signature;
  return std::nullopt;
}

void Filter::skip(std::string_view name, Skip why, Skips& skips) const {
  if (why == Skip::signature_file) {
    ++skips.signature_files;
  } else if (why == Skip::other_shard && selection_.report.empty()) {
    ++skips.unnamed;
  } else {
    skips.named.push_back({std::string(name), why});
  }
}

void Filter::set_aside(FileItem file, Skip why, Listing& listing) const {
  if (why == Skip::temporary && file.source == Source::walked_file) listing.temporaries.push_back(file.path);
  const bool bundle_may_name_it =
      intent_ == Intent::verify && selection_.layout == Layout::bundle &&
      (why == Skip::signature || (why == Skip::bundle && !is_bundle_itself(file.path)));
  if (!bundle_may_name_it || !in_shard(file.name())) return skip(file.name(), why, listing.skips);
  file.skip_unless_named = why;
  listing.unless_named.push_back(std::move(file));
}

bool Filter::admit(const FileItem& file, Skips& skips) const {
  if (in_shard(file.name()) || file.status != Status::pending) return true;
  if (file.source == Source::operand && access(file.path.c_str(), F_OK) != 0)
    return true;  // to fail here too
  skip(file.name(), Skip::other_shard, skips);
  skips.other_shards_have_files = true;
  return false;
}

void Filter::sift(std::vector<FileItem> entries, Listing& listing) const {
  std::vector<std::optional<Skip>> reasons;
  reasons.reserve(entries.size());
  const auto stem_of = [&](const FileItem& entry) {  // which sorts before the entry
    const std::optional<std::string_view> name = without_signature_ending(entry.name());
    const auto stem = name ? std::ranges::lower_bound(entries, *name, {}, &FileItem::name) : entries.end();
    if (stem == entries.end() || stem->name() != *name || !lie_together(stem->path, entry.path))
      return Stem::absent;
    return reasons[static_cast<std::size_t>(stem - entries.begin())] ? Stem::skipped : Stem::checked;
  };
  for (const FileItem& entry : entries)
    reasons.push_back(reason_to_skip(entry.path, entry.name(), entry.source, stem_of(entry)));
  std::size_t kept = 0;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    if (reasons[at]) {
      set_aside(std::move(entries[at]), *reasons[at], listing);
    } else if (admit(entries[at], listing.skips) && kept++ != at) {
      entries[kept - 1] = std::move(entries[at]);
    }
  }
  entries.resize(kept);
  if (listing.files.empty()) return listing.files.swap(entries);
  std::ranges::move(entries, std::back_inserter(listing.files));
}

}  // namespace falcongpu
