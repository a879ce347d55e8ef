// Where an attempt's nonce and sampler seed come from.
#pragma once

#include "core/falcon/chacha.hpp"
#include "core/falcon/keccak.hpp"
#include "core/falcon/params.hpp"
#include "core/falcon/secrecy.hpp"

namespace falcongpu::falcon {

using Secret256 = std::array<u64, 4>;
using Nonce = std::array<u64, kNonceWords>;

// What makes an attempt unique. The key's own secret keeps nonces and seeds unpredictable, and the hashed
// message keeps seeds apart, even if the system's randomness repeats. A nonce and its seed must share one
// source: then a point that comes again meets the same seed, and gives the same signature.
struct AttemptSource {
  Secret256 key_secret;
  Secret256 fresh;
  u32 index;
  u16 attempt;
};

enum class Purpose : u8 { nonce, seed };

// purpose | attempt | index | key secret | fresh | extra, with the first three in one word.
template <std::size_t ExtraWords>
FG_HD auto derivation_input(Purpose purpose, const AttemptSource& source,
                            const std::array<u64, ExtraWords>& extra) {
  std::array<u64, 9 + ExtraWords> input;
  input[0] = static_cast<u64>(purpose) | u64{source.attempt} << 16 | u64{source.index} << 32;
  FG_UNROLL
  for (std::size_t i = 0; i < 4; ++i) {
    input[1 + i] = source.key_secret[i];
    input[5 + i] = source.fresh[i];
  }
  if constexpr (ExtraWords != 0) {
    FG_UNROLL
    for (std::size_t i = 0; i < ExtraWords; ++i) input[9 + i] = extra[i];
  }
  return input;
}

// A nonce and a seed are the first words of SHAKE256 of these.
FG_HD auto nonce_input(const AttemptSource& source) {
  return derivation_input(Purpose::nonce, source, std::array<u64, 0>{});
}

// `hashed` is the state that the point was drawn from.
FG_HD auto seed_input(const AttemptSource& source, const KeccakState& hashed) {
  return derivation_input(Purpose::seed, source, hashed);
}

template <class Output>
FG_HD Output first_words(const KeccakState& state) {
  Output output;
  FG_UNROLL
  for (std::size_t i = 0; i < std::tuple_size_v<Output>; ++i) output[i] = state[i];
  return output;
}

// It is public, as part of the signature.
FG_HD Nonce nonce_from(const KeccakState& derived) { return made_public(first_words<Nonce>(derived)); }

}  // namespace falcongpu::falcon
