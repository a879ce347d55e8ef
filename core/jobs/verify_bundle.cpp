#include <algorithm>
#include <future>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/bundle_matching.hpp"
#include "core/jobs/report_place.hpp"

namespace falcongpu {
namespace {

// The report's path must be under none of the bundle's names, from any folder that the job takes for the
// root.
void require_report_unnamed(const KeyLines& lines, const Selection& selection, const Listing& listing) {
  if (selection.report.empty() || output_descriptor(selection.report)) return;
  const auto is_a_root = [&](const std::string& folder) {
    if (listing.root_prefix && same_file(folder, *listing.root_prefix + ".")) return true;
    return !selection.root && std::ranges::any_of(selection.paths, [&](const std::string& operand) {
      return lines.find(relative_to(folder, operand).value_or("")) != nullptr;
    });
  };
  for (const std::string& path : {absolute_path(selection.report), real_path(selection.report)}) {
    for (std::string_view name = path; !name.empty(); take_until(name, '/')) {
      if (lines.find(name) != nullptr && is_a_root(path.substr(0, path.size() - name.size())))
        throw ReportInTheWay(selection.report, "would take the place of a file in the bundle");
    }
  }
}

void reject_bundle(Finding finding, const std::optional<Fingerprint>& key, const Listing& listing,
                   Report& report) {
  for (const FileItem& file : listing.unless_named)
    report.skips.named.push_back({std::string(file.name()), file.skip_unless_named.value()});
  for (FileItem& file : report.files) {
    if (file.status != Status::pending) continue;
    file.status = finding.status;
    file.key = key;
  }
  report.errors.push_back({Exit::rejected, std::move(finding.why)});
}

// A large bundle is checked while its tree is listed and hashed, which fills each one's serial stretches, and
// the wait for CUDA, with the other's work.
std::pair<Listing, std::unique_ptr<BundleIndex>> read_tree_and_bundle(const Selection& selection,
                                                                      const NamedInput& input,
                                                                      const PublicKeys& keys, Job& job) {
  constexpr u64 kLarge = 4096;
  const u64 lines = BundleIndex::estimate_lines(input);
  const bool whole = selection.manifest || std::ranges::any_of(selection.paths, is_folder);
  const bool together = whole && lines > kLarge && job.engine.threads() > 1;
  job.engine.expect({0, lines, 0, together ? lines : 0});
  std::atomic<bool> read{false};
  std::atomic<bool> done{false};
  auto index = std::async(together ? std::launch::async | std::launch::deferred : std::launch::deferred, [&] {
    const RaiseAtEnd at_end(done);
    Progress unseen;
    Job own = {job.engine, together ? unseen : job.progress, job.report};
    const Plan plan = job.engine.plan_for_files(lines);
    Verifier verifier(job.engine.backend(), keys, plan);
    return std::make_unique<BundleIndex>(input, keys, verifier, own, [&read] { read = true; });
  });
  if (index.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) read = done = true;
  Listing listing = select_files(selection, Intent::verify, {}, job);
  const HashKind hash = default_hash(keys[0].degree());
  read_ahead(job, hash, [&] { return !done && job.engine.is_starting(); });
  while (!read && !done) index.wait_for(std::chrono::milliseconds(1));
  read_ahead(job, hash, [&done] { return !done; });
  return {std::move(listing), index.get()};
}

}  // namespace

void verify_bundle(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  constexpr const char* kHint = "do not trust these files; fetch the bundle again from its source";
  const NamedInput input(request.selection.bundle, NamedPipes::refuse);
  auto [listing, owned_index] = read_tree_and_bundle(request.selection, input, keys, job);
  const BundleIndex& index = *owned_index;
  if (!index.fault().empty() || index.keys().empty()) {
    return reject_bundle(
        {Status::malformed, {index.fault().empty() ? input.name() + " is empty" : index.fault(), kHint}}, {},
        listing, job.report);
  }

  std::vector<const KeyLines*> sound;
  std::vector<const KeyLines*> broken;
  for (const KeyLines& lines : index.keys()) {
    if (lines.ours) (lines.fault.empty() ? sound : broken).push_back(&lines);
  }
  if (sound.empty() && !broken.empty())
    return reject_bundle({Status::invalid, {broken.front()->fault, kHint}}, broken.front()->key, listing,
                         job.report);
  if (sound.empty()) {
    Finding finding = signed_by_others(index.keys().front().key);
    finding.why.detail.insert(0, input.name() + ": ");
    return reject_bundle(std::move(finding), index.keys().front().key, listing, job.report);
  }
  for (const KeyLines* lines : broken)
    job.report.warn({concat("the lines of key ", to_hex(lines->key), " do not count: ", lines->fault)});
  for (const KeyLines* lines : sound) require_report_unnamed(*lines, request.selection, listing);
  job.report.knows_listed_names = true;
  match_bundle(std::move(sound), request, std::move(listing), job);
  require_some_files(request.selection, Intent::verify, job.report);
}

}  // namespace falcongpu
