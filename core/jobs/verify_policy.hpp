// What comes before and after every way of verifying files: the keys that count, and the serial file.
#pragma once

#include "core/jobs/verify.hpp"

namespace falcongpu {

// Whether all that a job checks stands under one signature, and so has one serial.
enum class Signed : u8 { as_one, file_by_file };

// Completes the request's policy and runs `verify` with it. If all is valid, it records the serials.
void verify_under_policy(VerifyRequest request, Signed signed_how, const PublicKeys& keys, Job& job,
                         const std::function<void(const VerifyRequest&)>& verify);

}  // namespace falcongpu
