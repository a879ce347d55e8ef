// Arithmetic modulo q and x^n + 1. Nothing here divides or branches on a value, so secrets may pass through.
#pragma once

#include "core/falcon/butterflies.hpp"
#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

// A constant w, kept as w / q rounded up to 32 fractional bits.
struct Factor {
  u32 fraction;
};

FG_HD constexpr Factor factor_of(u32 w) { return {static_cast<u32>(((u64{w} << 32) + kQ - 1) / kQ)}; }

// x w mod q, fully reduced, for x < 23 q: the fractional part of x w / q is then exact enough to scale back,
// even from its upper half, which suits a vector of lanes better.
template <class Word>
FG_HD Word times(Word x, Factor w) {
  if constexpr (sizeof(Word) == sizeof(u32)) {
    return multiply_high(x * w.fraction, kQ);
  } else {
    return ((x * w.fraction >> 16) + 1) * kQ >> 16;
  }
}

// For x < 23 q.
template <class Word>
FG_HD Word reduce(Word x) {
  return times(x, factor_of(1));
}

template <class Word>
FG_HD Word loose_product(Word x, Factor w) {
  return times(x, w);
}

// A residue below 2 q, if x y fits in 32 bits.
FG_HD u32 loose_product(u32 x, u32 y) {
  const u32 product = x * y;
  return product - multiply_high(product, factor_of(1).fraction - 1) * kQ;
}

FG_HD u32 product(u32 x, u32 y) { return reduce(loose_product(x, y)); }

// x^(q - 2) for each x, below 2 q, and zero for zero. q - 2 = 3 * 2^12 - 1. Several at once hide the long
// chain.
template <std::size_t Count>
FG_HD std::array<u32, Count> inverses(const std::array<u32, Count>& x) {
  std::array<u32, Count> powers;
  FG_UNROLL
  for (std::size_t i = 0; i < Count; ++i) powers[i] = product(x[i], x[i]);
  FG_ROLLED
  for (int bit = 0; bit < 12; ++bit) {
    FG_UNROLL
    for (std::size_t i = 0; i < Count; ++i)
      powers[i] = loose_product(loose_product(powers[i], powers[i]), x[i]);
  }
  return powers;
}

FG_HD u32 residue_of(i32 small) { return static_cast<u32>(small) + (static_cast<u32>(small >> 31) & kQ); }

// The representative within q/2 of zero, for x < 22 q.
FG_HD i32 centred(u32 x) { return static_cast<i32>(reduce(x + kQ / 2)) - static_cast<i32>(kQ / 2); }

template <class Buffer>
FG_HD auto residue_reader(Buffer buffer) {
  return [buffer](int place) { return buffer[place] + 0U; };  // widens u16
}

namespace ntt_detail {

inline constexpr int kCount = 1 << kMaxLogN;

using Roots = std::array<Factor, kCount>;

constexpr Roots make_roots(u32 root) {
  Roots roots{};
  u32 power = 1;
  for (int exponent = 0; exponent < kCount; ++exponent, power = power * root % kQ)
    roots[reverse_bits(exponent, kMaxLogN)] = factor_of(power);
  return roots;
}

inline constexpr u32 kRoot = 7;  // of order 2048
inline constexpr u32 kInverseRoot = 8778;
static_assert(kRoot * kInverseRoot % kQ == 1);

#if defined(__CUDACC__)
static __constant__ const Roots kDeviceRoots = make_roots(kRoot);
static __constant__ const Roots kDeviceInverseRoots = make_roots(kInverseRoot);
#endif
inline constexpr Roots kRoots = make_roots(kRoot);
inline constexpr Roots kInverseRoots = make_roots(kInverseRoot);

FG_HD Factor root_at(int index) {
#if defined(__CUDA_ARCH__)
  return kDeviceRoots[index];
#else
  return kRoots[index];
#endif
}

FG_HD Factor inverse_root_at(int index) {
#if defined(__CUDA_ARCH__)
  return kDeviceInverseRoots[index];
#elif defined(FG_SMALL)
  // A layer's inverse roots are its roots, negated and in reverse order. That saves a table.
  return {1 -
          kRoots[index ^ static_cast<int>(~u32{0} >> 1 >> leading_zeros(static_cast<u32>(index)))].fraction};
#else
  return kInverseRoots[index];
#endif
}

// Values grow by q a layer.
struct Forward {
  template <class AnyPass, class Values>
  FG_HD void operator()(const AnyPass& pass, Values& values) const {
    pass.template run<false, 1>(values, [](auto& a, auto& b, int root, int) {
      const auto turned = times(b, root_at(root));
      b = a + kQ - turned;
      a += turned;
    });
  }
};

// From below 2 q, sums double a layer; reducing them in the third keeps all below 16 q.
struct Inverse {
  template <class AnyPass, class Values>
  FG_HD void operator()(const AnyPass& pass, Values& values) const {
    pass.template run<true, 1>(values, [](auto& a, auto& b, int root, int done) {
      const auto difference = a + 8 * kQ - b;
      a = done == 2 ? reduce(a + b) : a + b;
      b = times(difference, inverse_root_at(root));
    });
  }
};

inline constexpr int kInnerLayers = 5;
template <int LogN>
using OuterPass = Pass<LogN, 0, LogN - kInnerLayers>;
template <int LogN>
using InnerPass = Pass<LogN, LogN - kInnerLayers, kInnerLayers>;

template <class Buffer>
FG_HD auto residue_writer(Buffer buffer) {
  return [buffer](int place, auto value) { buffer[place] = reduce(value); };
}

}  // namespace ntt_detail

// Transforms the residues that load(j) gives, each below q, into the u16 array `out`.
template <int LogN, class Load, class Buffer>
FG_HD void ntt(Load load, Buffer out) {
  using namespace ntt_detail;
  FG_PHASE(ntt);
  OuterPass<LogN>::sweep(load, Forward{}, residue_writer(out));
  InnerPass<LogN>::sweep(residue_reader(out), Forward{}, residue_writer(out));
}

// A multiplier is a polynomial in NTT form, divided by n so that the inverse transform need not.
template <int LogN, class Word>
FG_HD auto divided_by_n(Word x) {
  return times(x + 0U, factor_of(kQ - (kQ - 1) / (1 << LogN)));
}

// Multiplies the polynomial that load(j) gives by a multiplier, in three passes over the u16 array
// `scratch`. Calls store(j, x) with each coefficient x of the product, loosely reduced: below 8 q.
template <int LogN, class Load, class Multiplier, class Buffer, class Store>
FG_HD void multiply_mod_q(Load load, Multiplier multiplier, Buffer scratch, Store store) {
  using namespace ntt_detail;
  FG_PHASE(ntt);
  const auto there_and_back = [multiplier](const auto& pass, auto& values) {
    Forward{}(pass, values);
    FG_UNROLL
    for (int i = 0; i < (1 << kInnerLayers); ++i)
      values[i] = loose_product(values[i], multiplier[pass.place(i)]);
    Inverse{}(pass, values);
  };
  OuterPass<LogN>::sweep(load, Forward{}, residue_writer(scratch));
  InnerPass<LogN>::sweep(residue_reader(scratch), there_and_back, residue_writer(scratch));
  OuterPass<LogN>::sweep(residue_reader(scratch), Inverse{}, store);
}

}  // namespace falcongpu::falcon
