// Verifying against a bundle, which vouches for the set as well as for each file.
#pragma once

#include "core/jobs/verify.hpp"

namespace falcongpu {

void verify_bundle(const VerifyRequest& request, const PublicKeys& keys, Job& job);

}  // namespace falcongpu
