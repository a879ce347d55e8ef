// The NTRU equation over the integers, by Bernstein and Yang's constant-time division steps.
#pragma once

#include "core/falcon/keygen/big_poly.hpp"
#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

// 2^24 (a', b') = (aa a + ab b, ba a + bb b).
struct Transition {
  i32 aa = 1;
  i32 ab = 0;
  i32 ba = 0;
  i32 bb = 1;
};

// One limb's worth of steps, which depend on the lowest limbs alone. `a` is odd.
FG_HD Transition division_steps(i32& twice_delta, i32 a, i32 b) {
  Transition t;
  for (int step = 0; step < kLimbBits; ++step) {
    const i32 odd = -(b & 1);
    const i32 swap = odd & (-twice_delta >> 31);
    const auto advance = [odd, swap](i32& first, i32& second) {
      const i32 old_second = second;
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
template <class Limbs>
FG_HD_CALL void apply_transition(Transition t, Limbs x, Limbs y, int limbs, Limbs modulus, i32 for_x,
                                 i32 for_y) {
  LimbSum new_x;
  LimbSum new_y;
  constexpr int kAhead = 4;  // loads in flight; `limbs` is a multiple
  for (int first = 0; first < limbs; first += kAhead) {
    std::array<std::array<i32, 3>, kAhead> old;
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
      const i32 x_limb = new_x.take_limb();
      const i32 y_limb = new_y.take_limb();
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
template <class Limbs>
FG_HD void solve_integers(Limbs f, Limbs g, int limbs, Limbs big_f, Limbs big_g, Limbs scratch) {
  FG_PHASE(big_integers);
  // Throughout, a = f G - g F and b = f b_g - g b_f.
  const Limbs a = scratch;
  const Limbs b = a + limbs;
  const Limbs b_f = b + limbs;
  const Limbs b_g = b_f + limbs;
  for (int i = 0; i < limbs; ++i) {
    a[i] = f[i];
    b[i] = g[i];
    big_f[i] = b_g[i] = 0;
    big_g[i] = i == 0 ? 1 : 0;
    b_f[i] = i == 0 ? -1 : 0;
  }
  const auto g_low = static_cast<u32>(g[0]);
  u32 g_inverse = g_low;  // right to 3 bits, and each step of Newton's doubles that
  for (int step = 0; step < 3; ++step) g_inverse *= 2 - g_low * g_inverse;

  // Starting from delta = 1/2, 2.31 steps a bit suffice.
  const int rounds = (limbs - 2) * 231 / 100 + 2;
  i32 twice_delta = 1;
  FG_ROLLED
  for (int round = 0; round < rounds; ++round) {
    const Transition t = division_steps(twice_delta, a[0], b[0]);
    // Adding m (f, g) to (F, G) changes nothing, and the right m makes both divisible by 2^24.
    const auto multiple = [&](i32 from_a, i32 from_b) {
      LimbSum sum;
      sum.add(from_a, big_g[0]);
      sum.add(from_b, b_g[0]);
      return LimbSum::signed_limb((0 - sum.low_word()) * g_inverse);
    };
    const i32 for_a = multiple(t.aa, t.ab);
    const i32 for_b = multiple(t.ba, t.bb);
    apply_transition(t, a, b, limbs, a, 0, 0);
    apply_transition(t, big_g, b_g, limbs, g, for_a, for_b);
    apply_transition(t, big_f, b_f, limbs, f, for_a, for_b);
  }

  const i32 factor = static_cast<i32>(static_cast<u32>(a[0]) * kQ);  // a is now 1 or -1
  std::array<LimbSum, 2> sums{};
  for (int i = 0; i < limbs; ++i) {
    sums[0].add(factor, big_f[i]);
    sums[1].add(factor, big_g[i]);
    big_f[i] = sums[0].take_limb();
    big_g[i] = sums[1].take_limb();
  }
}

}  // namespace falcongpu::falcon
