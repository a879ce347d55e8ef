// The Keccak-f[1600] permutation and SHAKE256 (FIPS 202).
#pragma once

#include "core/falcon/phase.hpp"

namespace falcongpu::falcon {

using KeccakState = std::array<u64, 25>;

inline constexpr int kRateWords = 17;
inline constexpr int kRateBytes = 8 * kRateWords;

namespace keccak_detail {

constexpr std::array<u64, 24> make_round_constants() {
  std::array<u64, 24> constants{};
  u32 lfsr = 1;
  for (u64& constant : constants) {
    for (int bit = 0; bit < 7; ++bit) {
      constant |= u64{lfsr & 1} << ((1 << bit) - 1);
      lfsr = (lfsr << 1 ^ (lfsr >> 7) * 0x71) & 0xff;
    }
  }
  return constants;
}

#if defined(__CUDACC__)
static __constant__ const std::array<u64, 24> kDeviceRoundConstants = make_round_constants();
#endif
inline constexpr std::array<u64, 24> kRoundConstants = make_round_constants();

FG_HD u64 round_constant(int round) {
#if defined(__CUDA_ARCH__)
  return kDeviceRoundConstants[round];
#else
  return kRoundConstants[round];
#endif
}

template <class Word>
FG_HD Word rotate(Word word, int by) {
  return by == 0 ? word : word << by | word >> (64 - by);
}

template <class Word>
FG_HD void apply_round(const std::array<Word, 25>& from, std::array<Word, 25>& to, u64 constant) {
  constexpr std::array<int, 25> kRho = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                        25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
  std::array<Word, 5> parity;
  FG_UNROLL_EVEN_IF_SMALL
  for (int x = 0; x < 5; ++x) parity[x] = from[x] ^ from[x + 5] ^ from[x + 10] ^ from[x + 15] ^ from[x + 20];
  FG_UNROLL_EVEN_IF_SMALL
  for (int y = 0; y < 5; ++y) {
    std::array<Word, 5> row;
    FG_UNROLL_EVEN_IF_SMALL
    for (int x = 0; x < 5; ++x) {
      const int column = (x + 3 * y) % 5;
      const int source = column + 5 * x;
      const Word theta = parity[(column + 4) % 5] ^ rotate(parity[(column + 1) % 5], 1);
      row[x] = rotate(from[source] ^ theta, kRho[source]);
    }
    FG_UNROLL_EVEN_IF_SMALL
    for (int x = 0; x < 5; ++x) to[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
  }
  to[0] ^= constant;
}

}  // namespace keccak_detail

template <class Word>
FG_HD void permute(std::array<Word, 25>& state) {
  FG_PHASE(keccak);
  FG_ROLLED
  for (int round = 0; round < 24; round += 2) {
    std::array<Word, 25> between;
    keccak_detail::apply_round(state, between, keccak_detail::round_constant(round));
    keccak_detail::apply_round(between, state, keccak_detail::round_constant(round + 1));
  }
}

inline constexpr u64 kShakeFirstPad = 0x1f;
inline constexpr u64 kShakeLastPad = u64{1} << 63;

// With its padding.
FG_HD u32 blocks_for(u32 bytes) { return bytes / kRateBytes + 1; }

// Adds one block of an input to the state, which is then due to be permuted. word_at(i) gives input bytes 8i
// to 8i+7. Indices into the state are constants, which keeps it in a GPU thread's registers.
template <class WordAt>
FG_HD void absorb_block(KeccakState& state, u32 bytes, u32 block, WordAt word_at) {
  const u32 first = block * kRateWords;
  const u32 left = bytes / 8 - first;
  const u32 spare_bits = bytes % 8 * 8;
  u64 last = kShakeFirstPad << spare_bits;
  if (left < kRateWords && spare_bits != 0) last |= word_at(bytes / 8) & ((u64{1} << spare_bits) - 1);
  FG_UNROLL
  for (u32 i = 0; i < kRateWords; ++i) {
    if (i < left) state[i] ^= word_at(first + i);
    state[i] ^= i == left ? last : 0;
  }
  state[kRateWords - 1] ^= left < kRateWords ? kShakeLastPad : 0;
}

// The state whose rate is the first block of SHAKE256's output, for an input of fixed length.
template <class Word, std::size_t Words>
FG_HD std::array<Word, 25> shake256(const std::array<Word, Words>& input) {
  std::array<Word, 25> state{};
  FG_UNROLL
  for (std::size_t i = 0; i < Words; ++i) {
    state[i % kRateWords] ^= input[i];
    if (i % kRateWords == kRateWords - 1) permute(state);
  }
  state[Words % kRateWords] ^= kShakeFirstPad;
  state[kRateWords - 1] ^= kShakeLastPad;
  permute(state);
  return state;
}

// The same for an input that arrives in pieces.
class ShakeAbsorber {
 public:
  void absorb(const u8* bytes, std::size_t size) {
    while (size != 0) {
      std::size_t taken = 1;
      if (filled_ == 0 && size >= kRateBytes) {
        for (std::size_t i = 0; i < kRateWords; ++i) state_[i] ^= load_as<u64>(bytes + 8 * i);
        taken = kRateBytes;
      } else {
        mix(*bytes);
      }
      bytes += taken;
      size -= taken;
      filled_ = (filled_ + taken) % kRateBytes;
      if (filled_ == 0) permute(state_);
    }
  }

  KeccakState finish() {
    mix(kShakeFirstPad);
    state_[kRateWords - 1] ^= kShakeLastPad;
    permute(state_);
    return state_;
  }

 private:
  void mix(u64 byte) { state_[filled_ / 8] ^= byte << (8 * (filled_ % 8)); }

  KeccakState state_{};
  std::size_t filled_ = 0;
};

// SHAKE256's output, a word at a time.
class ShakeReader {
 public:
  FG_HD explicit ShakeReader(const KeccakState& first_block) : state_(first_block) {}

  FG_HD u64 next() {
    if (used_ == kRateWords) {
      advance(state_);
      used_ = 0;
    }
    return state_[used_++];
  }

 private:
  static FG_HD_CALL void advance(KeccakState& state) {
    KeccakState in_registers = state;
    permute(in_registers);
    state = in_registers;
  }

  KeccakState state_;
  int used_ = 0;
};

}  // namespace falcongpu::falcon
