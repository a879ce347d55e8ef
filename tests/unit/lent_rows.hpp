// Signed messages of many lengths in pinned rows, whose spare bytes are not zero.
#pragma once

#include "tests/unit/support.hpp"

namespace falcongpu::test {

class SignedRows {
 public:
  static constexpr u32 kCount = 150;
  static constexpr u32 kMessageStride = 37;
  static constexpr u32 kSignatureStride = 1283;

  explicit SignedRows(Degree degree)
      : keys_(test_keys(degree, 1)),
        public_keys_(public_halves(keys_)),
        verifier_(backend(), public_keys_, {1, 64}) {
    std::vector<Bytes> messages;
    for (u32 row = 0; row < kCount; ++row) messages.emplace_back(message(row), message(row) + row % 38);
    Signer signer(backend(), keys_, {.expected_items = kCount});
    for (const Bytes& made : sign_all(signer, 1, messages)) {
      std::ranges::copy(made, signature(static_cast<u32>(sizes.size())));
      sizes.push_back({made.size(), messages[sizes.size()].size()});
    }
  }

  u8* message(u32 row) { return &memory_[row * kMessageStride]; }
  u8* signature(u32 row) { return &memory_[kCount * kMessageStride + row * kSignatureStride]; }

  // Those that have come back, even if it throws.
  void verify(std::vector<Verdict>& verdicts) {
    verdicts.assign(kCount, Verdict::unchecked);
    VerifyQueue queue(verifier_, [&](Ticket row, Verdict verdict) { verdicts.at(row) = verdict; });
    queue.add_rows(0, {{signature(0), kSignatureStride}, {message(0), kMessageStride}}, kCount, 0,
                   [this](Ticket row) { return sizes.at(row); });
    queue.flush();
  }

  std::vector<VerifyQueue::RowSizes> sizes;

 private:
  SecretKeys keys_;
  PublicKeys public_keys_;
  Bytes memory_ = SeededRandom(1).bytes(kCount * (kMessageStride + kSignatureStride));
  std::shared_ptr<void> pin_ = backend().pin(memory_);
  Verifier verifier_;
};

}  // namespace falcongpu::test
