// Verifications that stay in the caller's memory. A GPU fetches their rows as they are and lays out the
// payload itself, so the host does not copy them first.
#pragma once

#include "core/batch/batch.hpp"

namespace falcongpu {

// Item i of the batch lies in row i.
struct Rows {
  const u8* first;
  u32 stride;

  [[nodiscard]] FG_HD const u8* operator[](u32 row) const { return first + std::size_t{row} * stride; }
};

struct LentRows {
  Rows signatures;
  Rows messages;

  // Room for an item's share of the payload, or for its two rows.
  [[nodiscard]] FG_HD u32 words_per_item() const {
    return falcon::signature_words(signatures.stride) + static_cast<u32>(falcon::words_for(messages.stride));
  }

  // Writes every `step`th word of an item's share, from `first` on.
  FG_HD void lay_out(const Item& item, u32 row, u64* payload, u32 first = 0, u32 step = 1) const {
    const auto put = [&](u64* to, u32 lead, const u8* bytes, u32 size) {
      for (u32 word = first; 8 * word < lead + size; word += step) {
        u64 value = 0;
        FG_UNROLL
        for (u32 i = 0; i < 8; ++i) {
          const u32 at = 8 * word + i - lead;  // wraps within the lead
          if (at < size) value |= u64{bytes[at]} << (8 * i);
        }
        to[word] = value;
      }
    };
    u64* const signature = payload + item.first_word;
    put(signature, falcon::kSignatureLead, signatures[row], item.signature_bytes);
    put(signature + falcon::signature_words(item.signature_bytes), 0, messages[row], item.message_bytes);
  }
};

}  // namespace falcongpu
