// Takes in a message that is too long to carry to the back end, as it streams past.
#pragma once

#include "core/base/bytes.hpp"
#include "core/batch/batch.hpp"

namespace falcongpu {

// It comes from a queue's begin_message(), and goes back to its add().
class MessageHasher {
 public:
  void update(ByteView piece) {
    for (falcon::ShakeAbsorber& absorber : absorbers_) absorber.absorb(piece.data(), piece.size());
  }

 private:
  friend class SignQueue;
  friend class VerifyQueue;

  MessageHasher(std::size_t copies, ByteView nonce, const EarlyNonce& start = {})
      : absorbers_(copies), start_(start) {
    update(nonce);
  }

  [[nodiscard]] falcon::KeccakState state(std::size_t copy) const {
    return falcon::ShakeAbsorber(absorbers_.at(copy)).finish();
  }

  std::vector<falcon::ShakeAbsorber> absorbers_;  // signing keeps a second, for the check before release
  EarlyNonce start_;
};

}  // namespace falcongpu
