// The NTT's product for the vectors that verify. A compiler spends five instructions on the multiplication by
// q, where the processor has one. Its factor is below 2^16 for x < 23 q. The templates find these overloads
// through Factor.
#pragma once

#include <immintrin.h>

#include "core/cpu/lanes/vectors.hpp"
#include "core/falcon/ntt.hpp"

namespace falcongpu::falcon {

FG_HD cpu::lanes::Vector<u32, 8> times(cpu::lanes::Vector<u32, 8> x, Factor w) {
  return bits_as<decltype(x)>(
      _mm256_mulhi_epu16(bits_as<__m256i>((x * w.fraction >> 16) + 1), _mm256_set1_epi32(kQ)));
}

#if defined(__AVX512BW__)
FG_HD cpu::lanes::Vector<u32, 16> times(cpu::lanes::Vector<u32, 16> x, Factor w) {
  return bits_as<decltype(x)>(
      _mm512_mulhi_epu16(bits_as<__m512i>((x * w.fraction >> 16) + 1), _mm512_set1_epi32(kQ)));
}
#endif

// A residue below q for each lane. A Factor would cost a division each.
template <class Word>
struct LaneFactors {
  Word residues;
};

// For x < 20 q.
template <class Word>
FG_HD Word loose_product(Word x, LaneFactors<Word> w) {
  const Word product = x * w.residues;
  return reduce(times(product >> 14, factor_of((1 << 14) % kQ)) + (product & ((1 << 14) - 1)));
}

}  // namespace falcongpu::falcon
