// Drawing W candidates, and solving W NTRU equations: the shared templates on vectors.
#pragma once

#include <immintrin.h>

#include "core/batch/keygen_stages.hpp"
#include "core/cpu/lanes/vectors.hpp"
#include "core/cpu/vector_unit.hpp"

namespace falcongpu::cpu::lanes {

// Compilers do not see that the factors fit in 32 bits, and would use a slower instruction.
FG_HD Vector<u64, 4> wide_product(Vector<i32, 4> a, Vector<i32, 4> b) {
  const auto spread = [](Vector<i32, 4> value) {
    return _mm256_cvtepu32_epi64(falcon::bits_as<__m128i>(value));
  };
  return falcon::bits_as<Vector<u64, 4>>(
      _mm256_mul_epi32(spread(a), spread(b)));  // NOLINT(portability-simd-intrinsics)
}

#if defined(__AVX512F__)
FG_HD Vector<u64, 8> wide_product(Vector<i32, 8> a, Vector<i32, 8> b) {
  const auto spread = [](Vector<i32, 8> value) {
    return _mm512_maskz_cvtepu32_epi64(0xff, falcon::bits_as<__m256i>(value));
  };
  return falcon::bits_as<Vector<u64, 8>>(
      _mm512_maskz_mul_epi32(0xff, spread(a), spread(b)));  // NOLINT(portability-simd-intrinsics)
}
#endif

// As falcon::OneKey.
template <int W>
struct ManyKeys {
  template <class T>
  using Of = Vector<T, W>;

  template <class T, class From>
  static FG_HD Of<T> to(From value) {
    return convert<T>(value);
  }
  static FG_HD Of<u64> product(Of<i32> a, Of<i32> b) { return wide_product(a, b); }
};

template <int LogN, int W>
__attribute__((flatten)) void draw_candidates(const u64* seeds, i32* values) {
  using Word = Vector<u64, W>;
  std::array<Word, kKeySeedWords> seed;
  for (u32 i = 0; i < kKeySeedWords; ++i)
    seed[i] = gather<u64, W>([&](int lane) { return seeds[lane * kKeySeedWords + i]; });
  std::array<Word, 25> state = falcon::shake256(seed);
  int used = 0;
  const auto next_word = [&] {
    if (used == falcon::kRateWords) {
      falcon::permute(state);
      used = 0;
    }
    return state[used++];
  };
  FG_PHASE(sampler);
  FG_ROLLED
  for (int at = 0; at < kValuesDrawn<LogN>; ++at)
    falcon::store_as(values + at * W, falcon::draw_key_coefficient<LogN, ManyKeys<W>>(next_word));
}

template <int LogN, int W>
struct SolverScratch {
  std::array<falcon::ComplexOf<Vector<double, W>>, falcon::kBasisValues<LogN>> values;
  std::array<Vector<i32, W>, falcon::SolverLayout<LogN>::kLimbs> limbs;
};

template <int LogN, int W>
__attribute__((flatten)) void solve_pairs(i32* pairs, void* memory) {
  using Int = Vector<i32, W>;
  auto& scratch = *static_cast<SolverScratch<LogN, W>*>(memory);
  falcon::NtruSolver<LogN, Int*, falcon::ComplexOf<Vector<double, W>>*, ManyKeys<W>> solver(
      scratch.limbs.data(), scratch.values.data());
  solver.solve([pairs](int j) { return falcon::load_as<Int>(pairs + j * W); });
  for (int j = 0; j < 2 * falcon::Params<LogN>::kN; ++j) falcon::store_as(pairs + j * W, solver.solution(j));
}

template <int LogN, int W>
constexpr KeyRoutines key_routines() {
  return {W, sizeof(SolverScratch<LogN, W>), draw_candidates<LogN, W>, solve_pairs<LogN, W>};
}

}  // namespace falcongpu::cpu::lanes
