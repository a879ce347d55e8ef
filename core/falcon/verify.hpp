// Verify (algorithm 16), from the hashed point on.
#pragma once

#include "core/falcon/ntt.hpp"
#include "core/falcon/results.hpp"
#include "core/falcon/signature_codec.hpp"

namespace falcongpu::falcon {

inline constexpr u64 kUndecodable = ~u64{0};

// Turns the coefficients of h, in place, into the multiplier that verification uses.
template <int LogN, class Residues>
FG_HD void prepare_public_key(Residues h) {
  ntt<LogN>([h](int j) { return divided_by_n<LogN>(h[j]); }, h);
}

// The squared norm of (s1, s2), where s1 = c - s2 h; or kUndecodable. `scratch` is n u16.
template <int LogN, class Multiplier, class Residues>
FG_HD u64 signature_norm(const u64* signature, u32 size, Multiplier h, Residues point, Residues scratch) {
  u64 norm = 0;
  const bool decoded = decode_signature<LogN>(signature, size, [&](int j, i32 s2) {
    norm += static_cast<u32>(s2 * s2);
    scratch[j] = static_cast<u16>(residue_of(s2));
  });
  if (!decoded) return kUndecodable;
  multiply_mod_q<LogN>(residue_reader(scratch), h, scratch, [&](int j, u32 s2_h) {
    const i32 s1 = centred(point[j] + 8 * kQ - s2_h);
    norm += static_cast<u32>(s1 * s1);
  });
  return norm;
}

template <int LogN>
FG_HD Verdict verdict_for(u64 norm) {
  if (norm == kUndecodable) return Verdict::malformed;
  return norm <= Params<LogN>::kNormBound ? Verdict::valid : Verdict::invalid;
}

}  // namespace falcongpu::falcon
