#include "core/jobs/verify_policy.hpp"

#include "core/files/paths.hpp"
#include "core/jobs/afterthoughts.hpp"
#include "core/stores/serial_file.hpp"

namespace falcongpu {
namespace {

// Revoked keys count here, so that revoking one never weakens what the others must do.
void require_enough_keys(const PublicKeys& keys, const Policy& policy) {
  const std::size_t ed25519 = policy.ed25519_keys.size();
  if (ed25519 == keys.size())
    throw Error(Code::needs_falcon_key, "only Ed25519 keys were given, and a Falcon key must accept too");
  const auto require = [&policy](std::size_t given, std::string_view kind) {
    if (given >= policy.threshold) return;
    throw Error(Code::too_few_keys, concat("the threshold is ", policy.threshold,
                                           ", and the keys given include only ", counted(given, kind)));
  };
  require(keys.size() - ed25519, "Falcon key");
  if (ed25519 != 0) require(ed25519, "Ed25519 key");
}

// What a key that is no longer trusted has recorded does not count, or a thief could lock an updater out.
Serial least_serial_by_file(const VerifyRequest& request, Signed signed_how, const PublicKeys& keys) {
  const std::string& path = *request.serial_file;
  if (request.policy.min_serial) throw Error(Code::usage, "give a lowest serial or a serial file, not both");
  if (signed_how == Signed::file_by_file)
    throw Error(Code::serial_file_misplaced,
                "a serial file cannot follow files that each have a serial of their own");
  if (descriptor_named(path) || some_folder_holds(request.selection.paths, path))
    throw Error(Code::serial_file_misplaced,
                concat("the serial file ", path, " must be a file outside the folders being verified"));
  Serial least = 0;
  for (const auto& [key, serial] : read_serial_file(path)) {
    if (keys.find(key) && !request.policy.revoked.contains(key)) least = std::max(least, serial);
  }
  return least;
}

}  // namespace

void verify_under_policy(VerifyRequest request, Signed signed_how, const PublicKeys& keys, Job& job,
                         const std::function<void(const VerifyRequest&)>& verify) {
  const StopScope scope(job.stop);
  Policy& policy = request.policy;
  Report& report = job.report;
  report.time = policy.now = request.at.value_or(Time::now());
  for (const PublicKey& key : keys) {
    if (key.ed25519()) policy.ed25519_keys.insert(key.fingerprint());
  }
  require_enough_keys(keys, policy);
  for (const std::string& path : request.revoked_files) policy.revoked.merge(read_revoked(path));
  policy.keeps_serials = request.serial_file.has_value();
  if (request.serial_file) policy.min_serial = least_serial_by_file(request, signed_how, keys);
  verify(request);
  explain_look_alikes(job);
  if (report.errors.empty())
    warn_of_unused_patterns(request.selection, job);  // or some names were never seen
  if (request.serial_file && report.endorsement != nullptr && report.exit() == Exit::good)
    record_serials(*request.serial_file, report.endorsement->serials);
}

}  // namespace falcongpu
