// The NTRU equation over the integers, by Bernstein and Yang's constant-time division steps.
#pragma once

#include "core/falcon/keygen/big_poly.hpp"
#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

// 2^24 (a', b') = (aa a + ab b, ba a + bb b).
template <class Int>
struct Transition {
  Int aa = Int{} + 1;
  Int ab{};
  Int ba{};
  Int bb = Int{} + 1;
};

// One limb's worth of steps, which depend on the lowest limbs alone. `a` is odd.
template <class Int>
FG_HD Transition<Int> division_steps(Int& twice_delta, Int a, Int b) {
  Transition<Int> t;
  for (int step = 0; step < kLimbBits; ++step) {
    const Int odd = -(b & 1);
    const Int swap = odd & (-twice_delta >> 31);
    const auto advance = [odd, swap](Int& first, Int& second) {
      const Int old_second = second;
      second += ((first ^ swap) - swap) & odd;
      first ^= (first ^ old_second) & swap;
    };
    advance(a, b);
    advance(t.aa, t.ba);
    advance(t.ab, t.bb);
    b >>= 1;
    t.aa *= 2;
    t.ab *= 2;
    twice_delta = (twice_delta ^ swap) - swap + 2;
  }
  return t;
}

// Applies a transition to the pair (x, y), first adding the given multiples of `modulus`.
template <class Keys, class Limbs, class Int>
FG_HD_CALL void apply_transition(Transition<Int> t, Limbs x, Limbs y, int limbs, Limbs modulus, Int for_x,
                                 Int for_y) {
  LimbSum<Keys> new_x;
  LimbSum<Keys> new_y;
  constexpr int kAhead = 4;  // loads in flight; `limbs` is a multiple
  for (int first = 0; first < limbs; first += kAhead) {
    std::array<std::array<Int, 3>, kAhead> old;
    FG_UNROLL
    for (int i = 0; i < kAhead; ++i) old[i] = {x[first + i], y[first + i], modulus[first + i]};
    FG_UNROLL
    for (int i = 0; i < kAhead; ++i) {
      new_x.add(t.aa, old[i][0]);
      new_x.add(t.ab, old[i][1]);
      new_x.add(for_x, old[i][2]);
      new_y.add(t.ba, old[i][0]);
      new_y.add(t.bb, old[i][1]);
      new_y.add(for_y, old[i][2]);
      const Int x_limb = new_x.take_limb();
      const Int y_limb = new_y.take_limb();
      if (first + i == 0) continue;  // both are zero: this is the division by 2^24
      x[first + i - 1] = x_limb;
      y[first + i - 1] = y_limb;
    }
  }
  x[limbs - 1] = new_x.take_limb();
  y[limbs - 1] = new_y.take_limb();
}

// Finds F and G with f G - g F = q, if the odd numbers f and g are coprime. All have `limbs` limbs, a
// multiple of 4, of which f and g leave two empty. `scratch` is 4 * limbs.
template <class Keys, class Limbs>
FG_HD void solve_integers(Limbs f, Limbs g, int limbs, Limbs big_f, Limbs big_g, Limbs scratch) {
  using Int = Each<Keys, i32>;
  FG_PHASE(big_integers);
  constexpr Int kZero{};
  // Throughout, a = f G - g F and b = f b_g - g b_f.
  const Limbs a = scratch;
  const Limbs b = a + limbs;
  const Limbs b_f = b + limbs;
  const Limbs b_g = b_f + limbs;
  for (int i = 0; i < limbs; ++i) {
    a[i] = f[i];
    b[i] = g[i];
    big_f[i] = b_g[i] = kZero;
    big_g[i] = kZero + (i == 0 ? 1 : 0);
    b_f[i] = kZero - (i == 0 ? 1 : 0);
  }
  const auto g_low = each_as<Keys, u32>(g[0]);
  auto g_inverse = g_low;  // right to 3 bits, and each step of Newton's doubles that
  for (int step = 0; step < 3; ++step) g_inverse *= 2 - g_low * g_inverse;

  // Starting from delta = 1/2, 2.31 steps a bit suffice.
  const int rounds = (limbs - 2) * 231 / 100 + 2;
  Int twice_delta = kZero + 1;
  FG_ROLLED
  for (int round = 0; round < rounds; ++round) {
    const Transition<Int> t = division_steps(twice_delta, a[0], b[0]);
    // Adding m (f, g) to (F, G) changes nothing, and the right m makes both divisible by 2^24.
    const auto multiple = [&](Int from_a, Int from_b) {
      LimbSum<Keys> sum;
      sum.add(from_a, big_g[0]);
      sum.add(from_b, b_g[0]);
      return LimbSum<Keys>::signed_limb((0 - sum.low_word()) * g_inverse);
    };
    const Int for_a = multiple(t.aa, t.ab);
    const Int for_b = multiple(t.ba, t.bb);
    apply_transition<Keys>(t, a, b, limbs, a, kZero, kZero);
    apply_transition<Keys>(t, big_g, b_g, limbs, g, for_a, for_b);
    apply_transition<Keys>(t, big_f, b_f, limbs, f, for_a, for_b);
  }

  const Int factor = each_as<Keys, i32>(each_as<Keys, u32>(a[0]) * kQ);  // a is now 1 or -1
  std::array<LimbSum<Keys>, 2> sums{};
  for (int i = 0; i < limbs; ++i) {
    sums[0].add(factor, big_f[i]);
    sums[1].add(factor, big_g[i]);
    big_f[i] = sums[0].take_limb();
    big_g[i] = sums[1].take_limb();
  }
}

}  // namespace falcongpu::falcon
