// What a sound signer's batch looks like. A gross fault makes signatures that verify or are merely retried,
// but it shows in these figures.
//
// The three tails (retries, mean norm too high, too low) are each passed by chance with odds below 2^-64, for
// either degree and any number of attempts. So a false alarm has odds below 2^-62 a batch.
#pragma once

#include "core/keys/degree.hpp"

namespace falcongpu {

// Above the odds that a sound attempt is retried, which are the sum of:
//                 norm too large   too long   stream ran out
//   Falcon-512        3.9e-6        1.9e-7        3.2e-5
//   Falcon-1024       1.4e-10       9.5e-4        7.8e-6
inline constexpr PerDegree<double> kRetryOdds = {{0x1p-13, 0x1p-9}};

bool too_many_retries(Degree degree, u32 retries, u32 attempts);

// `norms` is the sum of the signatures' squared norms.
bool mean_norm_is_off(Degree degree, u64 norms, u32 signatures);

}  // namespace falcongpu
