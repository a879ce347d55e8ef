// Raw signatures of messages that lie in the caller's memory.
#pragma once

#include "core/engine/engine.hpp"

namespace falcongpu {

// Byte strings in rows, or wherever `pointers` says. Each has `size` bytes, or as many as `sizes` says.
struct ByteList {
  std::size_t count = 0;
  const u8* rows = nullptr;
  std::size_t stride = 0;
  const void* const* pointers = nullptr;
  std::size_t size = 0;
  const std::size_t* sizes = nullptr;

  // Throws if the item has bytes but no address, or is longer than its row.
  [[nodiscard]] ByteView at(std::size_t index) const;
};

// How a batch is shared out.
struct Messages {
  ByteList list;
  std::span<const KeyIndex> keys;  // one for each message, or one for all
  Session& session;
  unsigned threads;
};

// Each row is filled up with zeros to its key's padded size.
struct SignatureRows {
  u8* rows;
  std::size_t stride;
  std::size_t* sizes;
};

// Whether they are so long that hashing them, which a GPU does badly, is most of the work.
bool are_long(const ByteList& messages);

void sign_messages(const Messages& messages, Signer& signer, SignatureRows out);

// It only ever sets `valid`, which comes cleared. The first `pinned` rows of both lists are pinned.
void verify_messages(const Messages& messages, const ByteList& signatures, Verifier& verifier, bool* valid,
                     std::size_t pinned = 0);

}  // namespace falcongpu
