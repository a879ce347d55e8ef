// The one way in which files are signed: read, keep or make a signature for each key, and store them.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/jobs/sign.hpp"
#include "core/stores/old_bundle.hpp"

namespace falcongpu {

// Signs the report's entries, and fills in their outcomes.
// `held` is the bundle, if the run builds on it.
void sign_entries(Worklist& files, const SignRequest& request, Signatory& signatory,
                  std::unique_ptr<HeldBundle> held, Job& job);

}  // namespace falcongpu
