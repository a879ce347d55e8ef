// A batch as flat arrays, laid out alike in host and device memory.
#pragma once

#include "core/falcon/key_forms.hpp"
#include "core/falcon/results.hpp"
#include "core/falcon/signature_codec.hpp"

namespace falcongpu {

enum class Input : u8 {
  message,
  hashed,        // a HashedMessage, or to verify one KeccakState, stands in for a long message
  known_answer,  // a GivenRandomness comes before the message
};

// A nonce made ahead of its batch, and what it was made from. The seed must come from the same.
struct EarlyNonce {
  falcon::Nonce nonce;
  falcon::Secret256 fresh;
  u64 index;

  [[nodiscard]] FG_HD falcon::AttemptSource source(const falcon::Secret256& key_secret) const {
    return {key_secret, fresh, static_cast<u32>(index), 0};
  }
};

// A long message after its nonce, absorbed twice while it streamed past.
struct HashedMessage {
  EarlyNonce start;
  falcon::KeccakState for_signing;
  falcon::KeccakState for_checking;
};

struct GivenRandomness {
  falcon::Nonce nonce;
  falcon::SamplerSeed seed;
};

// In place of an index into the back end's keys: the key travels with the item.
inline constexpr u32 kKeyInPayload = ~u32{0};

// An item's share of the payload is, each part on a word boundary: its key if that travels, its signature if
// it is to be verified, its GivenRandomness if any, and its message.
struct alignas(16) Item {
  u32 first_word;
  u32 message_bytes;
  u32 key;
  u16 signature_bytes;
  u8 attempt;
  Input input;
};

struct alignas(8) Result {
  u32 receipt;  // of a new signature; see receipt_for
  u16 size;     // of a new signature
  AttemptResult outcome;
  Verdict verdict;
};

// What is asked of one batch.
struct BatchParams {
  u32 count = 0;
  u32 payload_words = 0;
  u32 first_index = 0;  // lets one item be signed again on its own
  u32 length_limit = 0;
  falcon::Secret256 fresh{};
};

// A word for each array that travels in the same copy as the array, and holds the batch's serial. Slots are
// reused, so a lost copy would otherwise leave an earlier batch's data, which looks as good.
struct Stamps {
  u64* items = nullptr;
  u64* payload = nullptr;
  u64* results = nullptr;  // cleared with the results
  u64* output = nullptr;

  // Once for each batch, where the work is done. Adding also shows results that were not cleared.
  FG_HD void echo() const {
    const u64 serial = *items == *payload ? *items : 0;
    *results += serial;
    *output = serial;
  }
};

struct Batch {
  BatchParams params;
  const Item* items;
  const u64* payload;
  Result* results;
  u64* output;     // kSignatureSlotWords or kKeyPairWords for each result
  const u8* keys;  // the back end's table
  KeyMode key_mode;
  Stamps stamps = {};
};

template <int LogN>
inline constexpr u32 kSignatureSlotWords = falcon::signature_words(falcon::Params<LogN>::kPaddedBytes);

// A new signature's squared norm comes back in the unused bytes before its header.
FG_HD u32 norm_before(const u64* signature) { return static_cast<u32>(signature[0]); }
FG_HD void put_norm_before(u64* signature, u32 norm) { signature[0] = signature[0] >> 32 << 32 | norm; }

// A new raw secret key, and its public key right behind it.
template <int LogN>
inline constexpr u32 kKeyPairWords = static_cast<u32>(falcon::words_for(falcon::Params<LogN>::kSecretBytes +
                                                                        falcon::Params<LogN>::kPublicBytes));

inline constexpr u32 kKeySeedWords = 6;

// About how many candidates it takes for one to reach the solver.
template <int LogN>
inline constexpr u32 kCandidatesPerKey = LogN == 9 ? 12 : 17;

}  // namespace falcongpu
