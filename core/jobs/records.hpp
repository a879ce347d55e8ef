// Raw signing and verification of a stream of JSON Lines. Every line gets one answer, in order.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

void sign_records(const std::string& path, const SecretKeys& keys, std::optional<KeyMode> mode,
                  const Emit& emit, Job& job);

// With no keys, each record brings its own.
void verify_records(const std::string& path, const PublicKeys& keys, const Emit& emit, Job& job);

}  // namespace falcongpu
