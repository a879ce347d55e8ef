// The cheap half of NTRUGen (algorithm 5): draw f and g, and reject most pairs.
#pragma once

#include "core/falcon/expand.hpp"
#include "core/falcon/keccak.hpp"
#include "core/falcon/keygen/one_key.hpp"

namespace falcongpu::falcon {

// One sample of the Gaussian whose width suits degree 1024, from two random words. It is in two's complement.
template <class Word>
FG_HD Word draw_key_gaussian(Word first, Word second) {
  constexpr u64 kZero = 0x11d137d82df2ab58;  // 2^63 P(0)
  // 2^63 P(|x| > k given that x is not 0), for k from 1.
  constexpr std::array<u64, 25> kTail = {
      0x590c40f63ff5f974, 0x3898e41d85b975b7, 0x20a964ef50858ff9, 0x1107d1ae973857eb, 0x07fe1ec29220ea37,
      0x035dafcacd37a439, 0x0144d98306216d42, 0x006d6beeeaf81655, 0x0020e1a00d6fa84c, 0x0008cdddcd9dda9c,
      0x0002192fc3dcdcb4, 0x000071dfcd3c57e9, 0x00001574938d76eb, 0x000003974b0c33e5, 0x000000889d3da6fe,
      0x0000001204ddc6cb, 0x000000021bd3b27a, 0x0000000038091f5e, 0x0000000005287db0, 0x00000000006bc528,
      0x000000000007cbfb, 0x0000000000007ffc, 0x0000000000000746, 0x000000000000005e, 0x0000000000000004};
  constexpr u64 kLow63 = ~u64{0} >> 1;
  Word magnitude = Word{} + 1;
  FG_UNROLL
  for (const u64 entry : kTail) magnitude += ((second & kLow63) - entry) >> 63;
  magnitude &= (((first & kLow63) - kZero) >> 63) - 1;
  const Word negative = first >> 63;
  return (magnitude ^ (0 - negative)) + negative;
}

template <int LogN, class Keys, class NextWord>
FG_HD Each<Keys, i32> draw_key_coefficient(NextWord next_word) {
  Each<Keys, i32> value{};
  FG_ROLLED
  for (int draw = 0; draw < (1 << (kMaxLogN - LogN)); ++draw) {
    const auto first = next_word();
    value += each_as<Keys, i32>(draw_key_gaussian(first, next_word()));
  }
  return value;
}

// Draws f and g, each with an odd sum so that its resultant is odd, and says whether they are short enough.
// One loop serves all coefficients and redraws, so that a warp's lanes reach for new blocks together.
template <int LogN, class NextCoefficient, class Basis>
FG_HD bool draw_short_pair(NextCoefficient next, Basis basis) {
  using P = Params<LogN>;
  FG_PHASE(sampler);
  constexpr i32 kLargestSquaredNorm = 16822;  // 1.17^2 q
  i32 squared_norm = 0;
  i32 sum = 0;
  bool fits = true;
  for (int filled = 0; filled < 2 * P::kN;) {
    const i32 value = next();
    if (filled % P::kN == P::kN - 1) {
      if (made_public(((sum + value) & 1) == 0)) continue;  // tells only of a value that is thrown away
      sum = -value;
    }
    sum += value;
    squared_norm += value * value;
    fits &= fits_field<P::kSmallBits>(value);
    basis[filled++] = static_cast<i8>(value);
  }
  fits &= squared_norm <= kLargestSquaredNorm;
  return made_public(fits);  // true of every pair that is kept
}

// Whether the second Gram-Schmidt vector is short, and f invertible. `values` is n complex, `residues` n u16.
template <int LogN, class Basis, class Values, class Residues>
FG_HD bool is_usable_pair(Basis basis, Values values, Residues residues) {
  using P = Params<LogN>;
  constexpr double kSquaredNormLimit = 16822.4121;
  FG_ROLLED
  for (int row = kRowF; row <= kRowG; ++row)
    fft_of_integers<LogN>(basis + row * P::kN, values + row * P::kHalf);
  // By Parseval, the squared norm is the mean of q^2 / (|f|^2 + |g|^2) over the roots.
  double sum = 0;
  for (int j = 0; j < P::kHalf; ++j) {
    sum += 1.0 / (squared_magnitude(values[j]) + squared_magnitude(values[P::kHalf + j]));
  }
  // Both verdicts are true of every pair that is kept.
  if (!made_public(sum * (double{kQ} * kQ / P::kHalf) < kSquaredNormLimit)) return false;
  ntt<LogN>([basis](int j) { return residue_of(basis[j]); }, residues);
  bool invertible = true;
  for (int j = 0; j < P::kN; ++j) invertible &= residues[j] != 0;
  return made_public(invertible);
}

}  // namespace falcongpu::falcon
