// Signing the selected files into sidecars, a bundle, or both at once.
#pragma once

#include "core/jobs/sign.hpp"

namespace falcongpu {

void sign_lines(const SignRequest& request, const SecretKeys& keys, Job& job);

}  // namespace falcongpu
