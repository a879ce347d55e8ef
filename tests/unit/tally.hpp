// What the statistics need of each signature, summed by one lane of the host or of a GPU.
#pragma once

#include "core/batch/batch.hpp"
#include "core/falcon/expand.hpp"
#include "core/falcon/hash_to_point.hpp"
#include "core/falcon/verify.hpp"

namespace falcongpu::test {

// A signature of an eight-byte message.
template <int LogN>
struct Signed {
  u64 message;
  u64 size;
  std::array<u64, kSignatureSlotWords<LogN>> words;
};

template <int LogN>
struct TallyKey {
  falcon::TreeKey<LogN> tree;
  falcon::BalancedKey<LogN> balanced;
};

// Where each sum lies in one array of doubles.
template <int LogN>
struct Sums {
  static constexpr int kDirections = 2 << LogN;
  static constexpr int kBins = 48;
  static constexpr int kCoefficientsInABin = 32;
  static constexpr double kNormBinsInADeviation = 6;

  static constexpr int kCount = 0;
  static constexpr int kMisfits = 1;  // signatures whose projections do not add up to their norm
  static constexpr int kNorms = 2;
  static constexpr int kCoefficients = kNorms + kBins;
  static constexpr int kMeans = kCoefficients + kBins;
  static constexpr int kSquares = kMeans + kDirections;
  static constexpr int kProducts = kSquares + kDirections;
  static constexpr int kLength = kProducts + 3 * LogN * falcon::Params<LogN>::kHalf;

  // Each value of L10 has three sums of one complex product: its two parts, and its squared magnitude.
  static FG_HD int products_at(int log_size, int at) {
    return kProducts + 3 * (log_size * falcon::Params<LogN>::kHalf + at);
  }

  // The outer bins take all that lies beyond.
  static FG_HD int bin_of(double from_middle) {
    const double bin = std::floor(from_middle) + kBins / 2.0;
    return bin < 0 ? 0 : bin >= kBins ? kBins - 1 : static_cast<int>(bin);
  }
};

template <int LogN, int Stride>
struct Tally {
  using P = falcon::Params<LogN>;
  using S = Sums<LogN>;
  using Values = falcon::Strided<falcon::Complex, Stride>;

  const TallyKey<LogN>* key;
  falcon::Strided<double, Stride> sums;   // S::kLength
  falcon::Strided<u16, Stride> residues;  // 2 n
  falcon::Strided<i32, Stride> vector;    // 2 n: s1, then s2
  Values values;                          // 2 n

  FG_HD void add(const Signed<LogN>& item) const {
    recover_vector(item);
    double norm = 0;
    for (int j = 0; j < 2 * P::kN; ++j) {
      norm += vector[j] * vector[j] * P::kInverseSigma * P::kInverseSigma;
      sums[S::kCoefficients + S::bin_of(static_cast<double>(vector[j]) / S::kCoefficientsInABin)] += 1;
    }
    sums[S::kNorms + S::bin_of((norm - S::kDirections) / std::sqrt(2.0 * S::kDirections) *
                               S::kNormBinsInADeviation)] += 1;
    sums[S::kMisfits] += std::abs(project() - norm) < 1e-6 ? 0 : 1;
    sums[S::kCount] += 1;
  }

 private:
  FG_HD void recover_vector(const Signed<LogN>& item) const {
    using namespace falcon;
    KeccakState state = hash_message({&item.words[1], &item.message, 8, false});
    squeeze_point<LogN>(state, residues);
    const auto s2 = vector + P::kN;
    decode_signature<LogN>(item.words.data(), static_cast<u32>(item.size),
                           [s2](int j, i32 value) { s2[j] = value; });
    multiply_mod_q<LogN>([s2](int j) { return residue_of(s2[j]); }, key->tree.common.h.data(),
                         residues + P::kN,
                         [this](int j, u32 s2_h) { vector[j] = centred(residues[j] + 8 * kQ - s2_h); });
  }

  // `left` and `right` are one FFT value of the coordinates under each child of a node. L10 is there to make
  // them uncorrelated, so an error in a value of L10 moves the mean of their product in proportion.
  FG_HD void add_product(int log_size, int at, const falcon::Complex& left,
                         const falcon::Complex& right) const {
    const falcon::Complex product = left * conj(right);
    const auto three = sums + S::products_at(log_size, at);
    three[0] += product.re;
    three[1] += product.im;
    three[2] += squared_magnitude(product);
  }

  // Sums the coordinates along the Gram-Schmidt vectors, in units of sigma, and returns their squared norm.
  // With B = L B~, they are s B^-1 L, and the tree holds L.
  [[nodiscard]] FG_HD double project() const {
    using namespace falcon;
    const ExpandedKey<LogN, const Complex*> tree = {key->tree.expanded.data()};
    const auto basis = [this](int row, int u) { return key->balanced.basis[row * P::kHalf + u]; };
    Values now = values;
    Values next = values + P::kN;
    FG_ROLLED
    for (int side = 0; side < 2; ++side) fft_of_integers<LogN>(vector + side * P::kN, now + side * P::kHalf);
    for (int u = 0; u < P::kHalf; ++u) {
      const Complex s1 = now[u];
      const Complex s2 = now[P::kHalf + u];
      now[u] = (s1 * basis(kRowBigF, u) + s2 * basis(kRowBigG, u)) * (-1.0 / kQ);
      now[P::kHalf + u] = (s1 * basis(kRowF, u) + s2 * basis(kRowG, u)) * (1.0 / kQ);
    }
    for (int log_size = LogN - 1;; --log_size) {
      const int size = 1 << log_size;
      for (int at = 0; at < P::kHalf; ++at) {
        const int left = at / size * 2 * size + at % size;
        const Complex right = now[left + size];
        const Complex corrected = now[left] + right * tree.level(log_size)[at];
        add_product(log_size, at, corrected, right);
        now[left] = corrected;
      }
      if (size == 1) break;
      for (int at = 0; at < P::kN; at += 2) {
        Complex even = now[at];
        Complex odd = now[at + 1];
        const int u = at % size / 2;
        split(even, odd, twiddle(size + u));
        next[at / size * size + u] = even;
        next[at / size * size + size / 2 + u] = odd;
      }
      const Values spent = now;
      now = next;
      next = spent;
    }
    double norm = 0;
    for (int direction = 0; direction < S::kDirections; ++direction) {
      const Complex widths = tree.leaves()[direction / 4];
      const Complex pair = now[direction / 2] * (direction % 4 < 2 ? widths.re : widths.im);
      const double coordinate = direction % 2 == 0 ? pair.re : pair.im;
      sums[S::kMeans + direction] += coordinate;
      sums[S::kSquares + direction] += coordinate * coordinate;
      norm += coordinate * coordinate;
    }
    return norm;
  }
};

}  // namespace falcongpu::test
