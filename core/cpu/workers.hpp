// The CPU's workers, each compiled in a file of its own.
#pragma once

#include "core/batch/scalar_signer.hpp"

namespace falcongpu::cpu {

using host::Worker;
struct VectorUnit;

std::unique_ptr<Worker> make_scalar_verifier(Degree degree);
std::unique_ptr<Worker> make_key_maker(Degree degree, const VectorUnit* unit);

// The raw secret key that the specification's procedure makes from a 48-byte seed. For known answers only.
SecretBytes secret_key_from_seed(Degree degree, const std::array<u64, kKeySeedWords>& seed);

}  // namespace falcongpu::cpu
