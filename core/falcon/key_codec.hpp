// The byte forms of keys (specification 3.11.4 and 3.11.5): a header, then fixed-width fields, high bit
// first.
#pragma once

#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

template <int Bits, class Load>
FG_HD u8* pack_fields(int count, Load load, u8* out) {
  u32 pending = 0;
  int pending_bits = 0;
  for (int j = 0; j < count; ++j) {
    pending = pending << Bits | (static_cast<u32>(load(j)) & ((1U << Bits) - 1));
    for (pending_bits += Bits; pending_bits >= 8; pending_bits -= 8) {
      *out++ = static_cast<u8>(pending >> (pending_bits - 8));
    }
  }
  return out;
}

template <int Bits, class Store>
FG_HD const u8* unpack_fields(int count, const u8* in, Store store) {
  u32 pending = 0;
  int pending_bits = 0;
  for (int j = 0; j < count; ++j) {
    for (; pending_bits < Bits; pending_bits += 8) pending = pending << 8 | *in++;
    pending_bits -= Bits;
    store(j, pending >> pending_bits & ((1U << Bits) - 1));
  }
  return in;
}

template <int LogN, class Residues>
FG_HD void encode_public_key(Residues h, u8* out) {
  using P = Params<LogN>;
  *out = P::kPublicHeader;
  pack_fields<P::kPublicBits>(
      P::kN, [h](int j) { return h[j]; }, out + 1);
}

// `in` holds kPublicBytes. Whatever the verdict, every residue written is below q.
template <int LogN, class Residues>
FG_HD bool decode_public_key(const u8* in, Residues h) {
  using P = Params<LogN>;
  bool good = *in == P::kPublicHeader;
  unpack_fields<P::kPublicBits>(P::kN, in + 1, [&](int j, u32 value) {
    good &= value < kQ;
    h[j] = static_cast<u16>(value < kQ ? value : 0);
  });
  return good;
}

// A basis is the coefficients of f, g, F and G, in that order.
enum BasisRow : int { kRowF, kRowG, kRowBigF, kRowBigG, kBasisRows };

template <int LogN, class Basis>
FG_HD void encode_secret_key(Basis basis, u8* out) {
  using P = Params<LogN>;
  *out = P::kSecretHeader;
  out = pack_fields<P::kSmallBits>(
      2 * P::kN, [basis](int j) { return basis[j]; }, out + 1);
  pack_fields<P::kLargeBits>(
      P::kN, [basis](int j) { return basis[kRowBigF * P::kN + j]; }, out);
}

// Whether a signed field may hold `value`: the most negative number is forbidden.
template <int Bits>
FG_HD bool fits_field(i32 value) {
  constexpr u32 kLargest = (1U << (Bits - 1)) - 1;
  return static_cast<u32>(value) + kLargest <= 2 * kLargest;
}

// Fills f, g and F from kSecretBytes.
template <int LogN, class Basis>
FG_HD bool decode_secret_key(const u8* in, Basis basis) {
  using P = Params<LogN>;
  bool good = *in == P::kSecretHeader;
  in = unpack_fields<P::kSmallBits>(2 * P::kN, in + 1, [&](int j, u32 field) {
    const i32 value = static_cast<i32>(field << (32 - P::kSmallBits)) >> (32 - P::kSmallBits);
    good &= fits_field<P::kSmallBits>(value);
    basis[j] = static_cast<i8>(value);
  });
  unpack_fields<P::kLargeBits>(P::kN, in, [&](int j, u32 field) {
    good &= fits_field<P::kLargeBits>(static_cast<i8>(field));
    basis[kRowBigF * P::kN + j] = static_cast<i8>(field);
  });
  return good;
}

}  // namespace falcongpu::falcon
