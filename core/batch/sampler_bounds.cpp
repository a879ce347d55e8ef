#include "core/batch/sampler_bounds.hpp"

#include <cmath>
#include <numbers>

namespace falcongpu {
namespace {

// Chernoff's bound gives a tail's odds as at most exp(-surprise).
constexpr double kMostSurprise = 64 * std::numbers::ln2;

}  // namespace

// Attempts are independent. For k retries in m attempts with odds p, where k > m p, the surprise is
//   k ln(k / (m p)) + (m - k) ln((m - k) / (m (1 - p))).
bool too_many_retries(Degree degree, u32 retries, u32 attempts) {
  const double expected = attempts * kRetryOdds[degree];
  const auto term = [](double seen, double mean) { return seen == 0 ? 0 : seen * std::log(seen / mean); };
  return retries > expected &&
         term(retries, expected) + term(attempts - retries, attempts - expected) > kMostSurprise;
}

// An attempt is a Gaussian of width sigma in 2 n dimensions, above the lattice's smoothing parameter, so its
// squared norm is sigma^2 times a chi-square with 2 n degrees of freedom. For a mean of r times 2 n sigma^2
// over k attempts, on either side, the surprise is k n (r - 1 - ln r). Seeing only those that were not
// retried raises the odds by a factor of at most 1 / (1 - p)^k.
bool mean_norm_is_off(Degree degree, u64 norms, u32 signatures) {
  if (signatures == 0) return false;
  return with_degree(degree, [&]<int LogN>() {
    using P = falcon::Params<LogN>;
    const double r =
        static_cast<double>(norms) / signatures * P::kInverseSigma * P::kInverseSigma / (2 * P::kN);
    return signatures * (P::kN * (r - 1 - std::log(r)) + std::log1p(-kRetryOdds[degree])) > kMostSurprise;
  });
}

}  // namespace falcongpu
