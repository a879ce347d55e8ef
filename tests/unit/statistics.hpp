// Chi-square tests and Welch's t, each given as a distance from chance in standard deviations.
#pragma once

#include <numeric>

#include "core/cpu/workers.hpp"
#include "tests/unit/support.hpp"
#include "tests/unit/tally.hpp"

namespace falcongpu::test {

// Chance goes this far less than once in a million tests.
inline constexpr double kTooFar = 5;

struct ChiSquare {
  double sum = 0;
  double freedom = 0;

  // Neighbours are merged until 20 are expected. The odds need not be scaled.
  static ChiSquare of(std::span<const double> counts, const std::vector<double>& odds) {
    const double scale =
        std::accumulate(counts.begin(), counts.end(), 0.0) / std::accumulate(odds.begin(), odds.end(), 0.0);
    ChiSquare result = {0, -1};
    double to_come = scale * std::accumulate(odds.begin(), odds.end(), 0.0);
    double seen = 0;
    double expected = 0;
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      seen += counts[bin];
      expected += scale * odds[bin];
      to_come -= scale * odds[bin];
      if (bin + 1 != counts.size() && std::min(expected, to_come) < 20) continue;
      result += {(seen - expected) * (seen - expected) / expected, 1};
      seen = expected = 0;
    }
    return result;
  }

  void operator+=(const ChiSquare& other) {
    sum += other.sum;
    freedom += other.freedom;
  }

  // By Wilson and Hilferty's cube root.
  [[nodiscard]] double deviations() const {
    const double variance = 2 / (9 * freedom);
    return (std::cbrt(sum / freedom) - 1 + variance) / std::sqrt(variance);
  }
};

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) { *this = {count + 1, sum + value, squares + value * value}; }
  [[nodiscard]] double mean() const { return sum / count; }
  [[nodiscard]] double variance_of_mean() const { return (squares - sum * mean()) / (count - 1) / count; }
};

inline double standard_error_of_gap(const Moments& a, const Moments& b) {
  return std::sqrt(a.variance_of_mean() + b.variance_of_mean());
}

inline double welch_t(const Moments& a, const Moments& b) {
  return (a.mean() - b.mean()) / standard_error_of_gap(a, b);
}

// P(chi-square with 2 k degrees of freedom exceeds x), which is a Poisson sum.
inline double chi_square_tail(int k, double x) {
  double tail = 0;
  for (int i = 0; i < k; ++i) tail += std::exp(i * std::log(x / 2) - x / 2 - std::lgamma(i + 1));
  return tail;
}

template <int LogN>
std::vector<double> norm_odds() {
  using P = falcon::Params<LogN>;
  using S = Sums<LogN>;
  const double bound = (P::kNormBound + 0.5) * P::kInverseSigma * P::kInverseSigma;
  const auto beyond = [bound](int bin) {
    const double edge =
        S::kDirections + (bin - S::kBins / 2.0) / S::kNormBinsInADeviation * std::sqrt(2.0 * S::kDirections);
    return bin == 0 ? 1 : chi_square_tail(P::kN, bin == S::kBins ? bound : edge);
  };
  std::vector<double> odds(S::kBins);
  for (int bin = 0; bin < S::kBins; ++bin) odds[bin] = beyond(bin) - beyond(bin + 1);
  return odds;
}

// The worst of thousands of figures goes this much further by chance than one does.
inline constexpr double kAllowanceForWorst = 1.5;

struct CovarianceFit {
  double worst_level = 0;  // of the tree, each with a chi-square of its own
  double worst_single = 0;

  [[nodiscard]] bool is_good() const {
    return std::abs(worst_level) < kTooFar && worst_single < kTooFar + kAllowanceForWorst;
  }
};

template <int LogN>
CovarianceFit covariance_fit(std::span<const double> sums) {
  CovarianceFit fit;
  for (int log_size = 0; log_size < LogN; ++log_size) {
    ChiSquare level;
    for (int at = 0; at < falcon::Params<LogN>::kHalf; ++at) {
      const std::span<const double> three = sums.subspan(Sums<LogN>::products_at(log_size, at), 3);
      for (const double part : three.first(2)) {
        const double deviations = part / std::sqrt(three[2] / 2);
        level += {deviations * deviations, 1};
        fit.worst_single = std::max(fit.worst_single, std::abs(deviations));
      }
    }
    REQUIRE(std::isfinite(level.sum));
    if (std::abs(level.deviations()) > std::abs(fit.worst_level)) fit.worst_level = level.deviations();
  }
  return fit;
}

struct SignatureFit {
  double norm;
  double coefficients;
  double means;  // along the Gram-Schmidt directions, as are the rest
  double variances;
  double worst_direction;
  CovarianceFit covariances;

  [[nodiscard]] bool is_good_but_for_covariances() const {
    return std::max({std::abs(norm), std::abs(coefficients), std::abs(means), std::abs(variances),
                     worst_direction - kAllowanceForWorst}) < kTooFar;
  }

  [[nodiscard]] bool is_good() const { return is_good_but_for_covariances() && covariances.is_good(); }

  [[nodiscard]] std::string text() const {
    return concat("deviations: norm ", std::to_string(norm), ", coefficients ", std::to_string(coefficients),
                  ", means ", std::to_string(means), ", variances ", std::to_string(variances),
                  ", worst direction ", std::to_string(worst_direction), ", covariances at the worst level ",
                  std::to_string(covariances.worst_level), ", worst covariance ",
                  std::to_string(covariances.worst_single));
  }
};

template <int LogN>
SignatureFit fit_of(std::span<const double> sums, u64 signatures) {
  using S = Sums<LogN>;
  const auto count = static_cast<double>(signatures);
  REQUIRE(sums[S::kCount] == count);
  REQUIRE(sums[S::kMisfits] == 0);
  std::vector<double> coefficient_odds(S::kBins);
  for (double value = -3000; value <= 3000; ++value) {
    coefficient_odds[S::bin_of(value / S::kCoefficientsInABin)] +=
        std::exp(-std::pow(value * falcon::Params<LogN>::kInverseSigma, 2) / 2);
  }
  ChiSquare means;
  ChiSquare variances;
  double worst = 0;
  for (int direction = 0; direction < S::kDirections; ++direction) {
    const double mean = sums[S::kMeans + direction] / std::sqrt(count);
    const double variance = ChiSquare{sums[S::kSquares + direction], count}.deviations();
    means += {mean * mean, 1};
    variances += {variance * variance, 1};
    worst = std::max({worst, std::abs(mean), std::abs(variance)});
  }
  return {ChiSquare::of(sums.subspan(S::kNorms, S::kBins), norm_odds<LogN>()).deviations(),
          ChiSquare::of(sums.subspan(S::kCoefficients, S::kBins), coefficient_odds).deviations(),
          means.deviations(),
          variances.deviations(),
          worst,
          covariance_fit<LogN>(sums)};
}

template <int LogN>
std::unique_ptr<TallyKey<LogN>> tally_key(const SecretKey& key) {
  const std::array keys = {&key};
  auto both = std::make_unique<TallyKey<LogN>>();
  std::memcpy(static_cast<void*>(&both->tree),
              host::build_signing_table(key.degree(), keys, KeyMode::tree).data(), sizeof both->tree);
  std::memcpy(static_cast<void*>(&both->balanced),
              host::build_signing_table(key.degree(), keys, KeyMode::balanced).data(), sizeof both->balanced);
  return both;
}

template <int LogN>
Signed<LogN> as_signed(u64 message, ByteView signature) {
  Signed<LogN> item = {message, signature.size(), {}};
  std::ranges::copy(signature, writable_bytes(item.words).begin() + falcon::kSignatureLead);
  return item;
}

}  // namespace falcongpu::test
