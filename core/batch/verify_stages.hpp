// The verification of one item of a batch, in the stages that every back end runs in this order.
#pragma once

#include "core/batch/batch.hpp"
#include "core/falcon/hash_to_point.hpp"
#include "core/falcon/verify.hpp"

namespace falcongpu {

template <int LogN, class Residues>
class VerifyStages {
 public:
  struct Scratch {
    Residues residues;  // 2 n
    u16* own_key;       // n, where keys travel
  };

  FG_HD VerifyStages(const Batch& batch, u32 index, Scratch scratch)
      : batch_(batch), index_(index), item_(batch.items[index]), scratch_(scratch) {}

  // Only where the key travels.
  FG_HD void prepare_key() const {
    decode_key();
    falcon::prepare_public_key<LogN>(spare());
    for (int j = 0; j < P::kN; j += 4) {
      u64 four = 0;
      FG_UNROLL
      for (int i = 0; i < 4; ++i) four |= u64{spare()[j + i]} << (16 * i);
      falcon::store_as(scratch_.own_key + j, four);
    }
  }

  FG_HD void hash() const {
    falcon::KeccakState state = falcon::hash_message(to_hash());
    falcon::squeeze_point<LogN>(state, point());
  }

  FG_HD void check() const {
    conclude(falcon::signature_norm<LogN>(signature(), signature_size(), public_key(), point(), spare()));
  }

  // The parts of those stages that run lane by lane even where a CPU's vectors do the rest.

  // Into the second half of the residues.
  FG_HD void decode_key() const {
    const auto* const raw = reinterpret_cast<const u8*>(batch_.payload + item_.first_word);
    if (!falcon::decode_public_key<LogN>(raw, spare())) batch_.results[index_].verdict = Verdict::malformed;
  }

  [[nodiscard]] FG_HD falcon::HashInput to_hash() const {
    const u64* const message = signature() + falcon::signature_words(item_.signature_bytes);
    return {signature() + 1, message, item_.message_bytes, item_.input == Input::hashed};
  }

  FG_HD void conclude(u64 norm) const {
    Verdict& verdict = batch_.results[index_].verdict;
    if (verdict == Verdict::unchecked) verdict = falcon::verdict_for<LogN>(norm);
  }

  [[nodiscard]] FG_HD const u64* signature() const {
    return batch_.payload + item_.first_word +
           (item_.key == kKeyInPayload ? falcon::words_for(P::kPublicBytes) : 0);
  }
  [[nodiscard]] FG_HD u32 signature_size() const { return item_.signature_bytes; }
  [[nodiscard]] FG_HD const u16* public_key() const {
    if (item_.key == kKeyInPayload) return scratch_.own_key;
    return reinterpret_cast<const u16*>(batch_.keys) + std::size_t{item_.key} * P::kN;
  }

 private:
  using P = falcon::Params<LogN>;

  [[nodiscard]] FG_HD Residues point() const { return scratch_.residues; }
  [[nodiscard]] FG_HD Residues spare() const { return scratch_.residues + P::kN; }

  const Batch& batch_;
  u32 index_;
  Item item_;
  Scratch scratch_;
};

}  // namespace falcongpu
