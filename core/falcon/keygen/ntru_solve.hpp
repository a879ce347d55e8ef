// NTRUSolve and Reduce (algorithms 6 and 7). Every size and step count is fixed by the degree, so no branch
// or address depends on the key, and a warp's lanes stay together.
#pragma once

#include "core/falcon/expand.hpp"
#include "core/falcon/keygen/bezout.hpp"

namespace falcongpu::falcon {

// Where the solver keeps its limbs: f and g at every depth, F and G at two depths, then the quotient k.
template <int LogN>
struct SolverLayout {
  static constexpr int size(int depth) { return 1 << (LogN - depth); }

  // A field norm's values are products of 2^depth values of f, which average 6.1 bits. The square root
  // allows for their spread, and the rest for a reduced F.
  static constexpr int limbs(int depth) {
    const int spread = (depth % 2 == 0 ? 40 : 57) * (1 << depth / 2) / 10;
    const int count = (62 * (1 << depth) / 10 + spread + 4 + kLimbBits - 1) / kLimbBits;
    return depth == LogN ? (count + 2 + 3) / 4 * 4 : count;
  }

  // F and G before their reduction.
  static constexpr int wide_limbs(int depth) {
    return depth == LogN ? limbs(depth) : limbs(depth) + limbs(depth + 1) + 1;
  }

  static constexpr int small_offset(int depth) {
    return depth == 0 ? 0 : small_offset(depth - 1) + 2 * size(depth - 1) * limbs(depth - 1);
  }

  static constexpr int kWideRoom = 2 * size(0) * wide_limbs(0);  // depth 0 needs the most
  static constexpr int wide_offset(int depth) { return small_offset(LogN + 1) + depth % 2 * kWideRoom; }
  static constexpr int kSpareOffset = small_offset(LogN + 1) + 2 * kWideRoom;
  static constexpr int kLimbs = kSpareOffset + size(0) + 4 * limbs(LogN);
};

template <int LogN, class Limbs, class Values, class Keys = OneKey>
class NtruSolver {
 public:
  // `limbs` is SolverLayout::kLimbs, and `values` kBasisValues.
  FG_HD NtruSolver(Limbs limbs, Values values) : limbs_(limbs), values_(values) {}

  // For the coefficients of f, and then of g, that pair(j) gives.
  template <class Pair>
  FG_HD void solve(Pair pair) {
    for (int j = 0; j < 2 * Params<LogN>::kN; ++j) limbs_[j] = pair(j);
    solve_from<0>();
  }

  // Those of F, and then of G. They may be nonsense; see take_solution.
  [[nodiscard]] FG_HD Each<Keys, i32> solution(int j) const {
    return wide<0>(j >> LogN).at(j & (Params<LogN>::kN - 1), 0);
  }

 private:
  using Layout = SolverLayout<LogN>;
  using Poly = BigPoly<Limbs>;
  using Real = Each<Keys, double>;
  using Value = ComplexOf<Real>;

  // Side 0 is f or F, and side 1 is g or G.
  template <int Depth>
  [[nodiscard]] FG_HD Poly small(int side) const {
    constexpr int kSize = Layout::size(Depth);
    constexpr int kLimbs = Layout::limbs(Depth);
    constexpr int kOffset = Layout::small_offset(Depth);
    return {limbs_ + (kOffset + side * kSize * kLimbs), kSize, kLimbs};
  }

  template <int Depth>
  [[nodiscard]] FG_HD Poly wide(int side) const {
    constexpr int kSize = Layout::size(Depth);
    constexpr int kLimbs = Layout::wide_limbs(Depth);
    constexpr int kOffset = Layout::wide_offset(Depth);
    static_assert(2 * kSize * kLimbs <= Layout::kWideRoom);
    return {limbs_ + (kOffset + side * kSize * kLimbs), kSize, kLimbs};
  }

  template <int Depth>
  FG_HD void solve_from() {
    if constexpr (Depth == LogN) {
      solve_integers<Keys>(small<Depth>(0).data, small<Depth>(1).data, small<Depth>(0).limbs,
                           wide<Depth>(0).data, wide<Depth>(1).data, limbs_ + Layout::kSpareOffset);
    } else {
      constexpr int kHalf = Layout::size(Depth + 1);
      FG_ROLLED
      for (int side = 0; side < 2; ++side) {  // the field norm: even^2 - x odd^2
        const Poly from = small<Depth>(side);
        const Poly norm = small<Depth + 1>(side);
        norm.clear();
        add_product<Keys, kHalf>(norm, from.part(0), from.part(0), {1});
        add_product<Keys, kHalf>(norm, from.part(1), from.part(1), {-1, 1});
      }
      solve_from<Depth + 1>();
      FG_ROLLED
      for (int side = 0; side < 2; ++side) {  // F = F'(x^2) g(-x) and G = G'(x^2) f(-x)
        const Poly other = small<Depth>(1 - side);
        const Poly below = wide<Depth + 1>(side).limbs_from(0, small<Depth + 1>(side).limbs);
        const Poly lifted = wide<Depth>(side);
        lifted.clear();
        add_product<Keys, kHalf>(lifted.part(0), below, other.part(0), {1});
        add_product<Keys, kHalf>(lifted.part(1), below, other.part(1), {-1});
      }
      reduce_solution<Depth>();
    }
  }

  // The FFT of a polynomial's limbs from `lowest` up, as if those below were not there.
  template <int LogSize>
  static FG_HD_CALL void approximate(Poly poly, int lowest, Values out) {
    constexpr int kHalf = 1 << (LogSize - 1);
    for (int j = 0; j < kHalf; ++j) {
      Value pair = {};
      for (int limb = poly.limbs - 1; limb >= lowest; --limb) {
        pair = pair * double{1 << kLimbBits} + Value{each_as<Keys, double>(poly.at(j, limb)),
                                                     each_as<Keys, double>(poly.at(j + kHalf, limb))};
      }
      out[j] = pair;
    }
    fft<LogSize - 1>(reader_of(out), out);
  }

  // As round_to_int.
  static FG_HD Each<Keys, i32> rounded(Real value) {
    return each_as<Keys, i32>(bits_as<Each<Keys, u64>>(value + 0x1.8p52));
  }

  // Babai's rounding, one limb of the quotient k = (F f* + G g*) / (f f* + g g*) at a time, from the top.
  template <int Depth>
  FG_HD void reduce_solution() {
    constexpr int kLogSize = LogN - Depth;
    constexpr int kHalf = 1 << (kLogSize - 1);
    constexpr int kLimbs = Layout::limbs(Depth);
    constexpr int kTopLimb = Layout::limbs(Depth + 1) - 1;
    constexpr int kLowest =
        kLimbs > 14 ? kLimbs - 14 : 0;  // enough for any f, and squares still fit a double
    // Deep down, f's values differ by dozens of bits, and k loses as many; a second pass wins them back.
    constexpr int kPasses = Depth >= 5 && kLogSize > 1 ? 2 : 1;
    const Values weights = values_;
    const Values current = values_ + 2 * kHalf;
    const Poly k = {limbs_ + Layout::kSpareOffset, 2 * kHalf, 1};

    for (int side = 0; side < 2; ++side)
      approximate<kLogSize>(small<Depth>(side), kLowest, weights + side * kHalf);
    for (int j = 0; j < kHalf; ++j) {
      const Real scale = 1.0 / (squared_magnitude(weights[j]) + squared_magnitude(weights[kHalf + j]));
      for (int at = j; at < 2 * kHalf; at += kHalf)
        weights[at] = Value{weights[at].re * scale, -weights[at].im * scale};
    }
    FG_ROLLED
    for (int step = (kTopLimb + 1) * kPasses - 1; step >= 0; --step) {
      // Earlier steps have emptied the limbs above these.
      const auto active = [&](int side) { return wide<Depth>(side).limbs_from(step / kPasses, kLimbs + 2); };
      for (int side = 0; side < 2; ++side)
        approximate<kLogSize>(active(side), kLowest, current + side * kHalf);
      for (int j = 0; j < kHalf; ++j)
        current[j] = current[j] * weights[j] + current[kHalf + j] * weights[kHalf + j];
      inverse_fft<kLogSize - 1>(current, [k](int j, const Value& pair) {
        k.at(j, 0) = rounded(pair.re);
        k.at(j + kHalf, 0) = rounded(pair.im);
      });
      for (int side = 0; side < 2; ++side)
        add_product<Keys, 2 * kHalf>(active(side), k, small<Depth>(side), {-1});
    }
  }

  Limbs limbs_;
  Values values_;
};

// Fills in F and G. True if they are small and f G - g F = q, which is checked afresh. `values` is
// kBasisValues.
template <int LogN, class Solution, class Basis, class Values>
FG_HD bool take_solution(Solution solution, Basis basis, Values values) {
  using P = Params<LogN>;
  bool small = true;
  for (int j = 0; j < 2 * P::kN; ++j) {
    const i32 value = solution(j);
    small &= fits_field<P::kLargeBits>(value);
    basis[kRowBigF * P::kN + j] = static_cast<i8>(value);
  }
  transform_basis<LogN>(basis, values);
  small &= satisfies_ntru_equation<LogN>(values);
  return small;
}

}  // namespace falcongpu::falcon
