// Sums that show damage by accident, where no check of a signature would.
#pragma once

#include "core/batch/batch.hpp"

namespace falcongpu {

FG_HD u64 sum_of_words(const u64* words, u32 count) {
  u64 sum = 0;
  for (u32 i = 0; i < count; ++i) sum += falcon::load_as<u64>(words + i);
  return sum;
}

template <int LogN>
FG_HD u64 checksum_of(const falcon::TreeKey<LogN>& key) {
  struct alignas(16) Piece {
    std::array<u64, 4> words;
  };
  constexpr std::size_t kBytes = offsetof(falcon::TreeKey<LogN>, checksum);
  static_assert(kBytes % sizeof(Piece) == 0);
  u64 sum = 0;
  for (std::size_t at = 0; at < kBytes; at += sizeof(Piece)) {
    const Piece piece = falcon::load_as<Piece>(reinterpret_cast<const u8*>(&key) + at);
    sum += piece.words[0] + piece.words[1] + piece.words[2] + piece.words[3];
  }
  return sum;
}

// All of an item's payload after its key.
FG_HD u32 input_bytes(const Item& item) {
  return item.message_bytes + (item.input == Input::known_answer ? u32{sizeof(GivenRandomness)} : 0);
}

// Covers what the back end checked. The host works it out again from what it sent and what came back.
FG_HD u32 receipt_for(const Item& item, const u64* input, const u64* signature, u32 size) {
  const auto item_words = falcon::bits_as<std::array<u64, 2>>(item);
  const u64 sum = item_words[0] + item_words[1] + size +
                  sum_of_words(input, static_cast<u32>(falcon::words_for(input_bytes(item)))) +
                  sum_of_words(signature, falcon::signature_words(size));
  return static_cast<u32>(sum * 0x9e3779b97f4a7c15 >> 32);
}

}  // namespace falcongpu
