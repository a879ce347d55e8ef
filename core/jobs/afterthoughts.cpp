#include "core/jobs/afterthoughts.hpp"

#include "core/base/text.hpp"
#include "core/files/look_alikes.hpp"

namespace falcongpu {

void explain_look_alikes(Job& job) {
  Report& report = job.report;
  const auto is_missing = [&report](std::size_t at) {
    return report.outcome_of(at).status == Status::missing;
  };
  LookAlikes look_alikes;
  for (const std::size_t at : places_where(report.entries.size(), job.threads, is_missing)) {
    const Entry& entry = report.entries[at];
    Explanation* const why = report.outcome_of(at).why.get();
    if (why == nullptr || entry.origin == Origin::kept) continue;
    const std::optional<std::string> alike =
        look_alikes.find(entry.path.substr(0, entry.name_at), entry.name());
    if (!alike) continue;
    *why = {Code::look_alike, concat(why->detail, "; ", *alike, " is there, and differs only in ",
                                     sole_difference(*alike, entry.name()).value())};
  }
}

void warn_of_unused_patterns(const Selection& selection, Job& job) {
  for (const std::string& glob : selection.excludes) {
    if (job.report.skips.matching_patterns.insert(glob).second)
      job.warnings.add({Code::unused_pattern,
                        concat("nothing was excluded by ", excerpt(glob), ", as it matches no name")});
  }
}

}  // namespace falcongpu
