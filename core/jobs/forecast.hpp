// How much signing a run will bring, so that `auto` starts no GPU for a tree that is signed already.
#pragma once

#include "core/jobs/sign.hpp"

namespace falcongpu {

// For each file, as far as is known before any is listed.
Workload least_work_for_a_file(const SignRequest& request, const PublicKeys& keys);

// For all the listed files, judging by a few of them and their old signatures.
Workload work_by_samples(const SignRequest& request, const PublicKeys& keys, Job& job);

// Tells the engine of that, if it could change the choice. `bytes` are the files' own, or 0 if unknown.
void forecast_signing(const SignRequest& request, const PublicKeys& keys, u64 bytes, Job& job);

}  // namespace falcongpu
