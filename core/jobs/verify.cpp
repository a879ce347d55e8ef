#include "core/jobs/verify.hpp"

#include <algorithm>

#include "core/files/paths.hpp"
#include "core/files/walk.hpp"
#include "core/jobs/verify_bundle.hpp"
#include "core/jobs/verify_flow.hpp"
#include "core/jobs/verify_policy.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/appended_store.hpp"
#include "core/stores/raw_store.hpp"
#include "core/stores/sidecar_store.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

// It may have any name at the top of the folder, or the folder's own name beside it.
std::optional<std::string> bundle_near(const std::string& folder) {
  constexpr std::size_t kMostTried = 1000;
  std::vector<std::string> paths;
  list_folder(folder, [&](std::string_view name, EntryType type) {
    if (type == EntryType::file && (paths.size() < kMostTried || name.ends_with(kSidecarEnding)))
      paths.push_back(concat(as_prefix(folder), name));
  });
  std::ranges::sort(paths);
  paths.push_back(concat(absolute_path(folder), kSidecarEnding));
  const auto found = std::ranges::find_if(paths, [](const std::string& path) {
    try {
      return holds_lines(start_of_file(path)) && parses_as_bundle(path);
    } catch (const FileError&) {
      return false;
    }
  });
  return found == paths.end() ? std::nullopt : std::optional(*found);
}

void point_to_bundle(const Selection& selection, Report& report) {
  if (report.skips.signature_files != 0 || report.exit() == Exit::good) return;
  for (const std::string& path : selection.paths) {
    const std::optional<std::string> bundle = is_folder(path) ? bundle_near(path) : std::nullopt;
    if (bundle)
      report.warnings.add({Code::bundle_lies_there,
                           concat(path, " has no sidecars, but ", *bundle, " is a bundle"), *bundle});
  }
}

std::unique_ptr<StoreReader> reader_for(const Layout& layout, const PublicKeys& keys) {
  if (layout.beside == Beside::appended) return read_appended_signatures(keys);
  return (layout.has_sidecars() ? read_sidecars : read_raw_signatures)(keys, layout.signature);
}

void verify_each(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const bool sidecars = request.layout.has_sidecars();
  if (!sidecars) require_falcon(keys.algorithms());
  const std::unique_ptr<StoreReader> store = reader_for(request.layout, keys);
  job.list(request, {Intent::verify}, {.verifications = 1, .files = sidecars ? 1U : 0U});
  job.require_some_files(request.selection, Intent::verify);
  Report& report = job.report;
  Worklist files(report.entries);
  files.measure(Measure::unless_many, job);
  verify_entries(files, {.store = *store, .policy = request.policy, .keys = &keys, .reads_ahead = sidecars},
                 job);
  if (files.size() == 1) report.endorsement = report.outcome_of(0).endorsement;
  if (sidecars) point_to_bundle(request.selection, report);
}

}  // namespace

void verify_files(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const std::vector<std::string>& paths = request.selection.paths;
  const bool has_bundle = request.layout.has_bundle();
  const bool is_one = has_bundle || (paths.size() == 1 && !is_folder(paths.front()));
  verify_under_policy(
      request, is_one ? Signed::as_one : Signed::file_by_file, keys, job,
      [&](const VerifyRequest& whole) { (has_bundle ? verify_bundle : verify_each)(whole, keys, job); });
}

}  // namespace falcongpu
