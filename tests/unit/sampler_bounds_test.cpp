// The odds written in sampler_bounds.hpp, worked out from the distributions and not from Chernoff's bound.
#include "core/batch/sampler_bounds.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/falcon/gaussian.hpp"
#include "core/falcon/signature_codec.hpp"

namespace falcongpu {
namespace {

using namespace falcon;

// The logarithm of a tail's odds: the term at `first`, and those that follow in steps of 1 or -1.
template <class LogTerm>
double log_tail(LogTerm log_term, double first, double step, double last) {
  const double largest = log_term(first);
  double sum = 0;
  double term = 1;
  for (double k = first; term > 1e-9; term = std::exp(log_term(k += step) - largest)) {
    sum += term;
    if (k == last) break;
  }
  return largest + std::log(sum);
}

// Of at least `least` successes, which is more than the mean.
double log_binomial_tail(double trials, double odds, double least) {
  const auto log_term = [=](double k) {
    return std::lgamma(trials + 1) - std::lgamma(k + 1) - std::lgamma(trials - k + 1) + k * std::log(odds) +
           (trials - k) * std::log1p(-odds);
  };
  return log_tail(log_term, least, 1, trials);
}

// Of a chi-square with 2 `pairs` degrees of freedom beyond `value`, on the side away from its mean. It is
// above `value` as often as a Poisson count with half that mean is below `pairs`.
double log_chi_square_tail(double pairs, double value) {
  const auto log_term = [mean = value / 2](double k) {
    return k * std::log(mean) - mean - std::lgamma(k + 1);
  };
  return value > 2 * pairs ? log_tail(log_term, pairs - 1, -1, 0) : log_tail(log_term, pairs, 1, INFINITY);
}

template <int LogN>
constexpr double kInverseVariance = Params<LogN>::kInverseSigma* Params<LogN>::kInverseSigma;

// A coefficient takes nine bits, and one more for each 128 in its size.
template <int LogN>
double odds_of_too_long() {
  using P = Params<LogN>;
  std::array<double, kLargestCoefficient / 128 + 1> odds_of_extra{};
  for (int value = -kLargestCoefficient; value <= kLargestCoefficient; ++value) {
    odds_of_extra.at(std::abs(value) / 128) += std::exp(-value * value * kInverseVariance<LogN> / 2) *
                                               P::kInverseSigma / std::sqrt(2 * std::numbers::pi);
  }
  std::vector<double> odds_of_total(8 * (P::kPaddedBytes - kBodyOffset) - 9 * P::kN + 1);
  odds_of_total[0] = 1;
  for (int j = 0; j < P::kN; ++j) {
    for (std::size_t total = odds_of_total.size(); total-- != 0;) {
      odds_of_total[total] *= odds_of_extra[0];
      for (std::size_t extra = 1; extra < odds_of_extra.size() && extra <= total; ++extra)
        odds_of_total[total] += odds_of_total[total - extra] * odds_of_extra[extra];
    }
  }
  return 1 - std::accumulate(odds_of_total.begin(), odds_of_total.end(), 0.0);
}

// One trial is set aside for the rare ones that read more than eleven bytes.
template <int LogN>
double odds_of_running_out() {
  int trials = -1;
  for (int at = 0; (at = next_trial_at(at + kProposalBytes + 1)) < kStreamEnd<LogN>;) ++trials;
  double half_gaussian = 0;
  for (int z = 0; z <= 18; ++z) half_gaussian += std::exp(-z * z / (2 * kSigmaMax * kSigmaMax));
  const double accepted = Params<LogN>::kSigmaMin * std::sqrt(2 * std::numbers::pi) / (2 * half_gaussian);
  return std::exp(log_binomial_tail(trials, 1 - accepted, trials - 2 * Params<LogN>::kN + 1));
}

template <int LogN>
void check_retry_odds(Degree degree, const std::array<double, 3>& written) {
  using P = Params<LogN>;
  const std::array odds = {std::exp(log_chi_square_tail(P::kN, P::kNormBound * kInverseVariance<LogN>)),
                           odds_of_too_long<LogN>(), odds_of_running_out<LogN>()};
  for (std::size_t cause = 0; cause < odds.size(); ++cause)
    CHECK(std::abs(odds[cause] / written[cause] - 1) < 0.02);
  CHECK(2 * (odds[0] + odds[1] + odds[2]) < kRetryOdds[degree]);
}

// The value nearest to `quiet` that raises the alarm, given that `loud` does.
template <class Alarm>
u64 edge_of(Alarm alarm, u64 quiet, u64 loud) {
  REQUIRE((!alarm(quiet) && alarm(loud)));
  for (u64 middle = 0; (middle = std::midpoint(quiet, loud)) != quiet;)
    (alarm(middle) ? loud : quiet) = middle;
  return loud;
}

// The lower limit shows that the bounds are not idly wide.
void check_odds(double log_odds) {
  const double bits = log_odds / std::numbers::ln2;
  CHECK((bits < -64 && bits > -84));
}

template <int LogN>
void check_false_alarms(Degree degree) {
  using P = Params<LogN>;
  const double p = kRetryOdds[degree];
  constexpr u32 kLargestBatch = 1 << 20;
  for (u32 size = 1; size <= kLargestBatch; size += size < 1024 ? 1 : size) {
    CAPTURE(size);
    const auto too_many = [=](u64 retries) {
      return too_many_retries(degree, static_cast<u32>(retries), size);
    };
    if (size > 7 || too_many(size))
      check_odds(log_binomial_tail(size, p, static_cast<double>(edge_of(too_many, 0, size))));
    const auto is_off = [=](u64 norms) { return mean_norm_is_off(degree, norms, size); };
    const auto mean = static_cast<u64>(2.0 * P::kN * size / kInverseVariance<LogN>);
    for (const u64 far_out : {mean / 2, 2 * mean}) {
      const double value = static_cast<double>(edge_of(is_off, mean, far_out)) * kInverseVariance<LogN>;
      check_odds(log_chi_square_tail(1.0 * P::kN * size, value) - size * std::log1p(-p));
    }
  }
}

}  // namespace

TEST_CASE("the odds of a retry are as written, and under half of those that the bounds allow for") {
  check_retry_odds<9>(Degree::falcon512, {3.9e-6, 1.9e-7, 3.2e-5});
  check_retry_odds<10>(Degree::falcon1024, {1.4e-10, 9.5e-4, 7.8e-6});
}

TEST_CASE("each of a batch's three bounds gives a false alarm with odds below 2^-64") {
  check_false_alarms<9>(Degree::falcon512);
  check_false_alarms<10>(Degree::falcon1024);
}

}  // namespace falcongpu
