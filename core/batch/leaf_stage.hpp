// The digest of one block of a file, for a lane that has no OpenSSL.
#pragma once

#include "core/batch/batch.hpp"
#include "core/batch/sha2.hpp"

namespace falcongpu {

inline constexpr u32 kLeafWords = 512;

template <class Word>
FG_HD void hash_leaf(const Batch& batch, u32 leaf) {
  struct alignas(16) Wide {  // what a GPU loads at once
    Word words[16 / sizeof(Word)];
  };
  constexpr int kInWide = 16 / sizeof(Word);
  constexpr int kBlockWords = 2 * sizeof(Word);
  const u64* from = batch.payload + std::size_t{leaf} * kLeafWords;
  Sha2<Word> hash;
  FG_ROLLED
  for (u32 at = 0; at <= kLeafWords; at += kBlockWords) {
    typename Sha2<Word>::Block block = {Word{1}
                                        << (Sha2<Word>::kBits - 1)};  // the padding, for the last turn
    block[15] = 64 * kLeafWords;
    if (at < kLeafWords) {
      FG_UNROLL
      for (int i = 0; i < 16; i += kInWide, from += 2) {
        const auto wide = falcon::load_as<Wide>(from);
        FG_UNROLL
        for (int j = 0; j < kInWide; ++j) block[i + j] = Sha2<Word>::big_endian(wide.words[j]);
      }
    }
    hash.compress(block);
  }
  hash.store(batch.output + std::size_t{leaf} * Sha2<Word>::kDigestWords);
}

}  // namespace falcongpu
