#include "core/jobs/build_on_bundle.hpp"

#include <algorithm>

#include "core/files/paths.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

// Each key must vouch for itself, or lines forged under a weaker one would gain the others' signatures.
const KeyLines& sound_lines(const OldBundle* old, KeyIndex key, const SignRequest& request,
                            const PublicKeys& keys) {
  const std::string& path = request.layout.bundle;
  const auto reject = [&path](std::string_view why) {
    return Rejection(Code::old_bundle_rejected, concat(path, " was left as it is: ", why));
  };
  if (old == nullptr) throw reject("it is empty");
  if (!old->fault().empty()) throw reject(old->fault());
  const KeyLines* const lines = old->lines_of(key);
  if (lines == nullptr)
    throw Rejection(Code::not_vouched_for,
                    concat(path, " is not signed by the key ", to_hex(keys[key].fingerprint())));
  if (!lines->fault.empty() && !(lines->fault_code == Code::shards_not_joined && request.selection.shard))
    throw reject(lines->fault);

  Validity validity = lines->terms().validity;
  if (request.add && validity.serial && !request.min_serial) {
    throw Error(
        Code::needs_min_serial,
        path + " has a serial, and without a lowest one to expect, it could be an old bundle put back");
  }
  if (!request.add) validity.expires.reset();  // the files are all read, so this is how an expiry is renewed
  if (const std::optional<Finding> objection =
          objection_to_signer(lines->key, validity, {.min_serial = request.min_serial}))
    throw reject(objection->why.detail);
  return *lines;
}

// With too high a root, a changed file would pass for a new one. Its signed name then leads nowhere.
void reject_names_from_another_root(const KeyLines& lines, Job& job) {
  Entries& entries = job.report.entries;
  const auto is_new = [&](std::size_t at) {
    return !entries[at].settled && lines.find(entries[at].name(), at) == nullptr;
  };
  for (const std::size_t at : places_where(entries.size(), job.threads, is_new)) {
    Entry& entry = entries[at];
    for (std::string_view tail = entry.name(); !tail.empty() && !entry.settled; take_until(tail, '/')) {
      if (lines.find(tail) != nullptr && !is_present(concat(entry.path.substr(0, entry.name_at), tail)))
        entry.settle(shifted_name(tail));
    }
  }
}

}  // namespace

std::unique_ptr<HeldBundle> build_on_bundle(const SignRequest& request, const PublicKeys& keys, Job& job) {
  const std::string& path = request.layout.bundle;
  if (!is_present(path))
    throw Error(Code::no_old_bundle, concat("there is no bundle ", path, " to build on"));
  const u64 lines = BundleIndex::estimate_lines(NamedInput(path, NamedPipes::refuse));
  job.engine.expect({.signatures = request.terms.validity == Validity() ? 0 : lines, .verifications = lines});
  const Plan plan = job.engine.plan_for_files(lines);
  Verifier verifier(job.engine.backend(), keys, plan);
  auto held = std::make_unique<HeldBundle>(path, false, LineChecker{job.engine.session(), verifier}, job);
  const KeyLines& first = sound_lines(held->old.get(), 0, request, keys);
  for (KeyIndex key = 1; key < keys.size(); ++key) {
    const KeyLines& other = sound_lines(held->old.get(), key, request, keys);
    if (!std::ranges::equal(first.by_name, other.by_name, [](const BundleLine* one, const BundleLine* its) {
          return one->name == its->name && one->kind == its->kind &&
                 (one->digest.kind != its->digest.kind || one->digest == its->digest);
        }))
      throw Rejection(Code::old_bundle_rejected,
                      path + " was left as it is: its keys have signed different files");
  }
  if (!request.force) held->old->look_for_shifted_names(job.report.entries);
  if (!request.force && request.add) reject_names_from_another_root(first, job);
  Entries others;
  for (const std::string_view name : names_not_among(job.report.entries, first, job.threads)) {
    Entry& entry = others.emplace_back(std::string(name), name.size(), Origin::kept);
    entry.bundle_only = true;
    if (!request.add)
      entry.settle({Status::missing, {Code::not_new, "it is in the bundle, but not among the files"}},
                   first.key);
  }
  std::erase_if(job.report.skips.named,
                [&others](const Skipped& skipped) {  // each name has one place in the report
                  return std::ranges::binary_search(others, std::string_view(skipped.name), {}, &Entry::name);
                });
  job.report.add(std::move(others));
  job.report.sort_by_name();
  return held;
}

}  // namespace falcongpu
