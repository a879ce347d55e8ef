// Raw signing and verification of a stream of JSON Lines. Every line gets one answer, in order.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

void sign_records(const std::string& path, const SecretKeys& keys, std::optional<KeyMode> mode,
                  const Emit& emit, Job& job);

enum class Trust : u8 { given_keys, each_records_own_key };

void verify_records(const std::string& path, Trust trust, const PublicKeys& keys, const Emit& emit, Job& job);

}  // namespace falcongpu
