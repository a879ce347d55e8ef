// HashToPoint (algorithm 3). Its inputs are public.
#pragma once

#include "core/falcon/keccak.hpp"
#include "core/falcon/ntt.hpp"

namespace falcongpu::falcon {

FG_HD KeccakState hash_message(const u64* nonce, const u64* message, u64 message_bytes) {
  return shake256(kNonceBytes + message_bytes, [nonce, message](u64 i) {
    return load_as<u64>(i < kNonceWords ? nonce + i : message + (i - kNonceWords));
  });
}

// Takes what one block of SHAKE256's output adds to a point that has `filled` values, and returns the new
// count.
template <int LogN, class Point>
FG_HD int take_point_values(const KeccakState& block, Point point, int filled) {
  FG_UNROLL
  for (int i = 0; i < 2 * kRateWords; ++i) {
    const u32 pair = swap_bytes(static_cast<u32>(block[i / 2] >> (i % 2 * 32)));
    FG_UNROLL
    for (int shift = 16; shift >= 0; shift -= 16) {
      const u32 value = pair >> shift & 0xffff;
      if (filled < Params<LogN>::kN) point[filled] = static_cast<u16>(reduce(value));
      filled += value < 5 * kQ ? 1 : 0;
    }
  }
  return filled;
}

// Draws the point from a state that holds SHAKE256's first block, and leaves the state at the last one read.
template <int LogN, class Point>
FG_HD void squeeze_point(KeccakState& state, Point point) {
  for (int filled = 0; (filled = take_point_values<LogN>(state, point, filled)) < Params<LogN>::kN;)
    permute(state);
}

}  // namespace falcongpu::falcon
