// A secret key as the signer reads it: three forms that trade memory for work and give the same signatures.
#pragma once

#include "core/falcon/complex.hpp"
#include "core/falcon/key_codec.hpp"
#include "core/falcon/randomness.hpp"
#include "core/falcon/results.hpp"

namespace falcongpu::falcon {

// Rows of n/2 complex values: f, F, the tree's levels with each level's nodes side by side, and the leaves.
template <int LogN, class Buffer>
struct ExpandedKey {
  static constexpr int kRow = Params<LogN>::kHalf;
  static constexpr int kValues = (LogN + 3) * kRow;

  Buffer values;

  [[nodiscard]] FG_HD Buffer f() const { return values; }
  [[nodiscard]] FG_HD Buffer big_f() const { return values + kRow; }
  // L10 of the nodes whose polynomials have 2^log_size values.
  [[nodiscard]] FG_HD Buffer level(int log_size) const { return values + (2 + log_size) * kRow; }
  // The inverse widths 1/sigma', two to a value.
  [[nodiscard]] FG_HD Buffer leaves() const { return values + (LogN + 2) * kRow; }
};

template <int LogN>
inline constexpr int kExpandedValues = ExpandedKey<LogN, Complex*>::kValues;
template <int LogN>
inline constexpr int kBasisValues = kBasisRows* Params<LogN>::kHalf;

// The start of every form.
template <int LogN>
struct KeyCommon {
  Secret256 secret;
  std::array<u16, Params<LogN>::kN> h;  // the public key as a multiplier, for the check after signing
};

template <int LogN>
struct CompactKey {
  KeyCommon<LogN> common;
  std::array<i8, kBasisRows * Params<LogN>::kN> basis;
};

template <int LogN>
struct BalancedKey {
  KeyCommon<LogN> common;
  std::array<Complex, kBasisValues<LogN>> basis;
};

template <int LogN>
struct TreeKey {
  KeyCommon<LogN> common;
  std::array<Complex, kExpandedValues<LogN>> expanded;
  u64 checksum;  // of the above: a damaged leaf would still give valid signatures
};

template <int LogN>
FG_HD constexpr std::size_t key_bytes(KeyMode mode) {
  if (mode == KeyMode::tree) return sizeof(TreeKey<LogN>);
  return mode == KeyMode::balanced ? sizeof(BalancedKey<LogN>) : sizeof(CompactKey<LogN>);
}

}  // namespace falcongpu::falcon
