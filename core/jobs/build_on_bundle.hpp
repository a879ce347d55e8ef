// Signing that takes the old bundle's word: adding to it, or refusing to change what it says.
#pragma once

#include "core/jobs/sign.hpp"
#include "core/stores/old_bundle.hpp"

namespace falcongpu {

// Throws unless the bundle can be trusted. Its other names join the job's entries, as kept or as missing.
std::unique_ptr<HeldBundle> build_on_bundle(const SignRequest& request, const PublicKeys& keys, Job& job);

}  // namespace falcongpu
