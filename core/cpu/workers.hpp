// The CPU's workers, each compiled in a file of its own.
#pragma once

#include "core/cpu/host_slot.hpp"

namespace falcongpu::cpu {

std::unique_ptr<Worker> make_scalar_signer(Degree degree, KeyMode mode);
std::unique_ptr<Worker> make_scalar_verifier(Degree degree);
std::unique_ptr<Worker> make_key_maker(Degree degree);

SecretVector<falcon::Complex> build_signing_table(Degree degree, std::span<const SecretKey* const> keys,
                                                  KeyMode mode);

// The raw secret key that the specification's procedure makes from a 48-byte seed. For known answers only.
SecretBytes secret_key_from_seed(Degree degree, const std::array<u64, kKeySeedWords>& seed);

}  // namespace falcongpu::cpu
