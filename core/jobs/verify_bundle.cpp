#include "core/jobs/verify_bundle.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/bundle_matching.hpp"
#include "core/sources/report_place.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

// The report's path must be under none of the bundle's names, from any folder that the job takes for the
// root.
void require_report_unnamed(const KeyLines& lines, const Scope& scope, const Listing& listing) {
  const Selection& selection = scope.selection;
  if (scope.report.empty() || output_descriptor(scope.report)) return;
  const auto is_a_root = [&](const std::string& folder) {
    if (listing.root_prefix && same_file(folder, *listing.root_prefix + ".")) return true;
    return !selection.root && std::ranges::any_of(selection.paths, [&](const std::string& operand) {
      return lines.find(relative_to(folder, operand).value_or("")) != nullptr;
    });
  };
  for (const std::string& path : {absolute_path(scope.report), real_path(scope.report)}) {
    for (std::string_view name = path; !name.empty(); take_until(name, '/')) {
      if (lines.find(name) != nullptr && is_a_root(path.substr(0, path.size() - name.size())))
        throw report_in_the_way(scope.report, "would take the place of a file in the bundle");
    }
  }
}

void reject_bundle(Finding finding, const std::optional<Fingerprint>& key, const Listing& listing,
                   Report& report) {
  for (const Entry& file : listing.unless_named)
    report.skips.named.push_back({std::string(file.name()), file.skip_unless_named.value()});
  for (Outcome& outcome : report.outcomes) outcome = {.status = finding.status, .key = key};
  report.errors.push_back({Exit::rejected, std::move(finding.why)});
}

struct Reading {
  Listing listing;
  std::unique_ptr<Worklist> files;
  std::unique_ptr<BundleIndex> index;
};

// A large bundle is checked while its tree is listed and hashed, which fills each one's serial stretches, and
// the wait for CUDA, with the other's work.
Reading read_tree_and_bundle(const Scope& scope, const NamedInput& input, const PublicKeys& keys, Job& job) {
  constexpr u64 kLarge = 4096;
  const u64 lines = BundleIndex::estimate_lines(input);
  const bool whole = scope.selection.manifest || std::ranges::any_of(scope.selection.paths, is_folder);
  const bool together = whole && lines > kLarge && job.threads > 1;
  job.engine.expect({.verifications = lines, .files = together ? lines : 0});
  std::atomic<bool> read{false};
  std::atomic<bool> done{false};
  const auto read_bundle = [&] {
    const RaiseAtEnd at_end(done);
    Progress unseen;
    const Plan plan = job.engine.plan_for_files(lines);
    auto verifier = std::make_unique<Verifier>(job.engine.backend(), keys, plan);
    const LineChecker checker = {job.engine.session(), *verifier};
    auto checked = std::make_unique<BundleIndex>(
        input, Context{job.threads, together ? unseen : job.progress, job.warnings, job.stop}, &checker,
        AtFault::stop, [&read] { read = true; });
    // Only tree hashes have more for a GPU to do.
    const auto has_trees = [](const KeyLines& each) { return is_tree(each.usual_hash); };
    if (std::ranges::none_of(checked->keys(), has_trees)) job.engine.retire_gpu(verifier);
    return checked;
  };
  auto index = start_task(read_bundle, together ? Start::now : Start::when_awaited);
  if (!has_thread(index)) read = done = true;
  Listing listing = job.list(scope, {Intent::verify}, {});
  auto files = std::make_unique<Worklist>(job.report.entries);
  const HashKind hash = keys[0].algorithm().default_hash;
  files->measure(Measure::unless_many, job);
  files->read_ahead(hash, {}, job, [&] { return !done && job.engine.is_starting(); });
  while (!read && !done) index.wait_for(std::chrono::milliseconds(1));
  files->read_ahead(hash, {}, job, [&done] { return !done; });
  return {std::move(listing), std::move(files), index.get()};
}

}  // namespace

void verify_bundle(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const NamedInput input(request.layout.bundle, NamedPipes::refuse);
  auto [listing, files, owned_index] = read_tree_and_bundle(request, input, keys, job);
  const BundleIndex& index = *owned_index;
  if (!index.fault().empty() || index.keys().empty()) {
    return reject_bundle({Status::malformed,
                          {index.starts_with_a_line() ? Code::bundle_forged : Code::maybe_no_bundle,
                           index.fault().empty() ? input.name() + " is empty" : index.fault()}},
                         {}, listing, job.report);
  }

  std::vector<const KeyLines*> sound;
  std::vector<const KeyLines*> broken;
  for (const KeyLines& lines : index.keys()) {
    if (lines.ours) (lines.fault.empty() ? sound : broken).push_back(&lines);
  }
  if (sound.empty() && !broken.empty()) {
    const KeyLines& lines = *broken.front();
    return reject_bundle({Status::invalid, {lines.fault_code, lines.fault}}, lines.key, listing, job.report);
  }
  if (sound.empty()) {
    Finding finding = signed_by_others(index.keys().front().key, keys);
    finding.why.detail.insert(0, input.name() + ": ");
    return reject_bundle(std::move(finding), index.keys().front().key, listing, job.report);
  }
  for (const KeyLines* lines : broken)
    job.warnings.add(
        {Code::none, concat("the lines of key ", to_hex(lines->key), " do not count: ", lines->fault)});
  for (const KeyLines* lines : sound) require_report_unnamed(*lines, request, listing);
  job.report.knows_listed_names = true;
  if (sound.front()->usual_hash == HashKind::sha256 && files->suit_lanes(job))
    files->read_ahead(HashKind::sha256, {}, job);
  match_bundle(std::move(sound), request, std::move(listing), *files, job);
  job.require_some_files(request.selection, Intent::verify);
}

}  // namespace falcongpu
