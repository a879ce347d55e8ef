// Bare Falcon signatures of files' own bytes. The files stream through SHAKE256 on the threads that read
// them.
#pragma once

#include "core/jobs/sign.hpp"

namespace falcongpu {

void sign_raw(const SignRequest& request, const SecretKeys& keys, Job& job);
void verify_raw(const PublicKeys& keys, Job& job);

}  // namespace falcongpu
