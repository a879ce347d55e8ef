#include "core/jobs/verify.hpp"

#include "core/jobs/verify_bundle.hpp"
#include "core/jobs/verify_flow.hpp"
#include "core/stores/raw_store.hpp"
#include "core/stores/sidecar_store.hpp"

namespace falcongpu {

void verify_files(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const StopScope scope(job.stop);
  if (request.layout.has_bundle()) return verify_bundle(request, keys, job);
  const bool sidecars = request.layout.has_sidecars();
  job.list(request, {Intent::verify}, {.verifications = 1, .files = sidecars ? 1U : 0U});
  job.require_some_files(request.selection, Intent::verify);
  Worklist files(job.report.entries);
  files.measure(Measure::unless_many, job);
  const std::unique_ptr<StoreReader> store = sidecars ? read_sidecars(keys) : read_raw_signatures(keys);
  verify_entries(files, {.store = *store, .policy = request.policy, .keys = &keys, .reads_ahead = sidecars},
                 job);
}

}  // namespace falcongpu
