// Signing one item at a time, with no vector code. It is the oracle that every back end is checked against.
#pragma once

#include "core/batch/host_executor.hpp"

namespace falcongpu::host {

std::unique_ptr<Worker> make_scalar_signer(Degree degree, KeyMode mode);

// Its items bring their keys.
std::unique_ptr<Executor> make_oracle(Degree degree);

SecretVector<falcon::Complex> build_signing_table(Degree degree, std::span<const SecretKey* const> keys,
                                                  KeyMode mode);

}  // namespace falcongpu::host
