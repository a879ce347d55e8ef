// Polynomials modulo x^m + 1 with big coefficients. Every length is public, and fixed in advance.
#pragma once

#include <algorithm>
#include <type_traits>

#include "core/falcon/keygen/one_key.hpp"
#include "core/falcon/phase.hpp"

namespace falcongpu::falcon {

// Limbs are signed, within 2^23 of zero: a short number has zeros above it whatever its sign, and
// thousands of products fit in one 64-bit sum.
inline constexpr int kLimbBits = 24;

// Wraps rather than overflows. A solve that leaves its bounds makes nonsense, which the final check rejects.
template <class Keys>
class LimbSum {
 public:
  using Int = Each<Keys, i32>;

  FG_HD void add(Int a, Int b) { sum_ += Keys::product(a, b); }
  FG_HD void add(Int a) { sum_ += widened(a); }

  [[nodiscard]] FG_HD Each<Keys, u32> low_word() const { return each_as<Keys, u32>(sum_); }

  // Takes off the lowest limb and keeps the carry.
  FG_HD Int take_limb() {
    const Int limb = signed_limb(low_word());
    sum_ = each_as<Keys, u64>(each_as<Keys, i64>(sum_ + (u64{1} << (kLimbBits - 1))) >> kLimbBits);
    return limb;
  }

  static FG_HD Int signed_limb(Each<Keys, u32> word) {
    return each_as<Keys, i32>(word << (32 - kLimbBits)) >> (32 - kLimbBits);
  }

 private:
  static FG_HD Each<Keys, u64> widened(Int value) { return each_as<Keys, u64>(each_as<Keys, i64>(value)); }

  Each<Keys, u64> sum_{};
};

// A view. Limb l of coefficient j lies at l * plane + j * step.
template <class Limbs>
struct BigPoly {
  Limbs data;
  int size;
  int limbs;
  int plane = size;
  int step = 1;

  [[nodiscard]] FG_HD auto& at(int coefficient, int limb) const {
    return data[limb * plane + coefficient * step];
  }
  // The even (0) or odd (1) coefficients.
  [[nodiscard]] FG_HD BigPoly part(int parity) const {
    return {data + parity * step, size / 2, limbs, plane, 2 * step};
  }
  [[nodiscard]] FG_HD BigPoly limbs_from(int first, int count) const {
    return {data + first * plane, size, count, plane, step};
  }

  FG_HD void clear() const {
    for (int limb = 0; limb < limbs; ++limb) {
      for (int j = 0; j < size; ++j) at(j, limb) = std::remove_reference_t<decltype(data[0])>{};
    }
  }
};

// The monomial, 1 or x, and the sign by which a product is multiplied.
struct Twist {
  int sign;
  int power = 0;
};

// The schoolbook method, in tiles of Tile outputs by Tile inputs held in registers. Polynomials have either
// few coefficients or few limbs, so no product here exceeds a million steps.
template <class Keys, int Tile, class Limbs>
FG_HD_CALL void add_product_in_tiles(BigPoly<Limbs> out, BigPoly<Limbs> a, BigPoly<Limbs> b, Twist twist) {
  using Int = Each<Keys, i32>;
  const int size = out.size;
  for (int first = 0; first < size; first += Tile) {
    std::array<LimbSum<Keys>, Tile> sums{};
    for (int limb = 0; limb < out.limbs; ++limb) {
      const int a_end = limb < a.limbs ? limb + 1 : a.limbs;
      for (int a_limb = limb < b.limbs ? 0 : limb - b.limbs + 1; a_limb < a_end; ++a_limb) {
        const auto b_at = [&](int j) -> Int {  // x^size = -1
          const Int value = b.at(j & (size - 1), limb - a_limb);
          return (j < 0) == (twist.sign < 0) ? value : -value;
        };
        std::array<Int, 2 * Tile - 1> window;
        FG_UNROLL
        for (int i = 0; i < Tile - 1; ++i) window[i] = b_at(first - twist.power + 1 + i);
        FG_ROLLED
        for (int j = 0; j < size; j += Tile) {
          FG_UNROLL
          for (int i = 0; i < Tile - 1; ++i) window[Tile + i] = window[i];
          FG_UNROLL
          for (int i = 0; i < Tile; ++i) window[i] = b_at(first - twist.power - j - (Tile - 1) + i);
          FG_UNROLL
          for (int k = 0; k < Tile; ++k) {
            const Int factor = a.at(j + k, a_limb);
            FG_UNROLL
            for (int i = 0; i < Tile; ++i) sums[i].add(factor, window[Tile - 1 + i - k]);
          }
        }
      }
      FG_UNROLL
      for (int i = 0; i < Tile; ++i) sums[i].add(out.at(first + i, limb));
      FG_UNROLL
      for (int i = 0; i < Tile; ++i) out.at(first + i, limb) = sums[i].take_limb();
    }
  }
}

// out += twist a b, for polynomials of Size coefficients. The limbs of `a` may use all 32 bits.
template <class Keys, int Size, class Limbs>
FG_HD void add_product(BigPoly<Limbs> out, BigPoly<Limbs> a, BigPoly<Limbs> b, Twist twist) {
  FG_PHASE(big_integers);
  constexpr int kTile = std::min(Size, 8);
  add_product_in_tiles<Keys, kTile>(out, a, b, twist);
}

}  // namespace falcongpu::falcon
