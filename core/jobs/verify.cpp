#include "core/jobs/verify.hpp"

#include "core/jobs/raw.hpp"

namespace falcongpu {

void verify_files(const VerifyRequest& request, const PublicKeys& keys, Job& job) {
  const Selection& selection = request.selection;
  if (selection.layout == Layout::bundle) return verify_bundle(request, keys, job);
  select_files(selection, Intent::verify, {0, 1}, job);
  require_some_files(selection, Intent::verify, job.report);
  if (selection.layout == Layout::raw) return verify_raw(keys, job);
  verify_sidecars(request.expected, keys, job);
}

}  // namespace falcongpu
