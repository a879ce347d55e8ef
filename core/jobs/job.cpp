#include "core/jobs/job.hpp"

namespace falcongpu {

void Job::run(const std::function<void()>& work) {
  const auto note_backend = [this] {
    report.backend = engine.backend_name();
    if (!engine.fallback_reason().empty())
      report.warnings.add({Code::none, "used the CPU instead: " + engine.fallback_reason()});
  };
  try {
    work();
  } catch (...) {
    note_backend();
    throw;
  }
  note_backend();
}

Listing Job::list(const Scope& scope, ListingOptions options, const Workload& each) {
  options.on_growth = [&](u64 files) { engine.expect(each * files); };
  Listing listing = list_entries(scope, options, *this);
  report.add(std::move(listing.entries), threads);
  report.skips.absorb(std::move(listing.skips));
  // A bundle that is verified is a list too, and is read later.
  report.knows_listed_names =
      listing.list_names_every_file && (options.intent == Intent::sign || !scope.layout.has_bundle());
  return listing;
}

void Job::require_some_files(const Selection& selection, Intent intent) const {
  if (!report.entries.empty() || report.skips.other_shards_have_files) return;
  const std::string place =
      selection.manifest.value_or(selection.paths.empty() ? "" : selection.paths.front());
  throw Error(!selection.excludes.empty() ? Code::all_excluded
              : selection.manifest        ? Code::list_empty
                                          : Code::absent,
              concat("nothing to ", intent == Intent::sign ? "sign" : "verify", ": ", name_of_input(place),
                     selection.paths.size() > 1 ? " and the other paths give" : " gives", " no files"));
}

}  // namespace falcongpu
