// The one way in which files are signed: read, keep or make a signature for each key, and store them.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/jobs/sign.hpp"

namespace falcongpu {

// Signs the report's entries, and fills in their outcomes.
void sign_entries(Worklist& files, const SignRequest& request, const SecretKeys& keys, Job& job);

}  // namespace falcongpu
