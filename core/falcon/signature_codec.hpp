// Compress and Decompress (algorithms 17 and 18), on signatures laid out for word-sized access.
#pragma once

#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

// A signature lies in an array of words with its header in the last byte of the first word, which aligns
// the nonce and the body. The rest of its last word is zero.
inline constexpr int kSignatureLead = 7;
inline constexpr int kBodyWord = 1 + kNonceWords;
inline constexpr int kBodyOffset = 1 + kNonceBytes;
inline constexpr int kLargestCoefficient = 2047;

FG_HD constexpr u32 signature_words(u32 bytes) {
  return static_cast<u32>(words_for(kSignatureLead + (bytes < kBodyOffset ? kBodyOffset : bytes)));
}

// Writes the header and the body, and returns the signature's size, or 0 if s2 does not fit in `limit`
// bytes. s2 is about to be published, so the time may depend on it.
template <int LogN, class Coefficients>
FG_HD u32 encode_signature(Coefficients s2, u32 limit, u64* signature) {
  u32* const body = reinterpret_cast<u32*>(signature + kBodyWord);
  const u32 room = 2 * (signature_words(limit) - kBodyWord);
  u64 pending = 0;
  int pending_bits = 0;
  u32 written = 0;
  u32 all_magnitudes = 0;
  const auto put = [&](u32 bits, int width) {
    pending = pending << width | bits;
    pending_bits += width;
    if (pending_bits < 32) return;
    pending_bits -= 32;
    if (written < room) store_as(body + written, swap_bytes(static_cast<u32>(pending >> pending_bits)));
    ++written;
  };
  constexpr int kAhead = 16;  // loads in flight
  FG_ROLLED
  for (int first = 0; first < Params<LogN>::kN; first += kAhead) {
    std::array<i32, kAhead> values;
    FG_UNROLL
    for (int i = 0; i < kAhead; ++i) values[i] = static_cast<i16>(s2[first + i]);
    FG_UNROLL
    for (int i = 0; i < kAhead; ++i) {
      const auto magnitude = static_cast<u32>(values[i] < 0 ? -values[i] : values[i]);
      const auto zeros = static_cast<int>(magnitude >> 7 & 15);
      all_magnitudes |= magnitude;
      put(((values[i] < 0 ? 128U : 0U) | (magnitude & 127)) << (zeros + 1) | 1, 9 + zeros);
    }
  }
  const u32 size = kBodyOffset + 4 * written + static_cast<u32>(pending_bits + 7) / 8;
  put(0, 31);
  if (written % 2 != 0) put(0, 32);
  signature[0] = u64{Params<LogN>::kSignatureHeader} << (8 * kSignatureLead);
  return size <= limit && all_magnitudes <= kLargestCoefficient ? size : 0;
}

// Gives each coefficient of s2 to store(j, value), and says whether the bytes are a canonical encoding,
// compressed or padded. If they are not, it may stop early, but gives nothing above 2175 in size.
template <int LogN, class Store>
FG_HD bool decode_signature(const u64* signature, u32 size, Store store) {
  constexpr int kN = Params<LogN>::kN;
  const u32* const body = reinterpret_cast<const u32*>(signature + kBodyWord);
  const u32 available = 2 * (signature_words(size) - kBodyWord);
  u64 pending = 0;  // left-aligned
  int pending_bits = 0;
  int filled = 0;
  u32 used_bits = 0;
  u32 beyond = 0;
  bool good = signature[0] >> (8 * kSignatureLead) == Params<LogN>::kSignatureHeader;
  // Driven by words, not coefficients, so that a warp's lanes load together. Zeros follow the last word.
  constexpr u32 kAhead = 4;
  FG_ROLLED
  for (u32 first = 0; first <= available; first += kAhead) {
    std::array<u32, kAhead> words;
    FG_UNROLL
    for (u32 i = 0; i < kAhead; ++i) words[i] = first + i < available ? load_as<u32>(body + first + i) : 0;
    FG_UNROLL
    for (const u32 word : words) {
      if (filled == kN) {
        beyond |= word;
        continue;
      }
      pending |= u64{swap_bytes(word)} << (32 - pending_bits);
      pending_bits += 32;
      FG_ROLLED
      while (pending_bits >= 25 && filled < kN) {
        const auto window = static_cast<u32>(pending >> 32);
        const int zeros = leading_zeros(window << 8 | 0x8000);
        const auto magnitude = static_cast<i32>(window >> 24 & 127) + 128 * zeros;
        good &= magnitude <= kLargestCoefficient && window >> 23 != 0x101;  // the second is minus zero
        store(filled++, window >> 31 != 0 ? -magnitude : magnitude);
        pending <<= 9 + zeros;
        pending_bits -= 9 + zeros;
        used_bits += static_cast<u32>(9 + zeros);
      }
    }
  }
  const u32 used = kBodyOffset + (used_bits + 7) / 8;
  return good && filled == kN && pending == 0 && beyond == 0 &&
         (used == size || (used < size && size == Params<LogN>::kPaddedBytes));
}

}  // namespace falcongpu::falcon
