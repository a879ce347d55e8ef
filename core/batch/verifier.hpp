// Verification in batches.
#pragma once

#include <functional>

#include "core/batch/batcher.hpp"
#include "core/batch/key_table.hpp"
#include "core/batch/message_hasher.hpp"

namespace falcongpu {

// Keys loaded on a back end, shared by the threads that verify with them.
class Verifier {
 public:
  // With no keys, each item brings its own.
  Verifier(Backend& backend, const PublicKeys& keys, const Plan& plan);

  // Those of that key's batches.
  [[nodiscard]] u32 batch_size(KeyIndex key) const { return pool(keys_.at(key).degree()).batch_size(); }
  [[nodiscard]] SlotPool& pool(Degree degree) const { return *pools_[degree]; }
  [[nodiscard]] const PublicKeys& keys() const { return keys_; }

 private:
  friend class VerifyQueue;

  const PublicKeys& keys_;
  KeyTable<PublicKey> table_;
  PerDegree<std::unique_ptr<SlotPool>> pools_;
};

// Lays a verification out in a Batcher or a PendingBatch. The signature's size must suit the key.
template <class Batches>
void add_verification(Batches& batches, Request request, ByteView public_key, ByteView message,
                      ByteView signature) {
  request.item.message_bytes = static_cast<u32>(message.size());
  request.item.signature_bytes = static_cast<u16>(signature.size());
  const u64 header = u64{signature.front()} << (8 * falcon::kSignatureLead);
  batches.add(request, {public_key, object_bytes(header), signature.subspan(1), message});
}

// One thread's way in. Verdicts come back through the callback, on this thread, during this call or a later
// one and in no fixed order.
class VerifyQueue final : Batcher::Handler {
 public:
  // It must not call the queue.
  using Callback = std::function<void(Ticket, Verdict)>;

  VerifyQueue(Verifier& verifier, Callback callback);
  VerifyQueue(const VerifyQueue&) = delete;
  VerifyQueue& operator=(const VerifyQueue&) = delete;
  ~VerifyQueue() = default;

  // Only this one takes an Ed25519 key too.
  void add(KeyIndex key, ByteView message, ByteView signature, Ticket ticket);
  // For a message that streams past. The signature must be well formed.
  static MessageHasher begin_message(ByteView signature) {
    return {1, signature.subspan(1, falcon::kNonceBytes)};
  }
  void add(KeyIndex key, const MessageHasher& message, ByteView signature, Ticket ticket);
  // For a verifier without keys.
  void add_with_key(ByteView public_key, ByteView message, ByteView signature, Ticket ticket);
  // For `count` items in memory that the back end has pinned, whose tickets count up from `first`. The rows
  // must last until their verdicts are back, and those of the signatures must be longer than a nonce.
  struct RowSizes {
    std::size_t signature;
    std::size_t message;
  };
  void add_rows(KeyIndex key, LentRows rows, u32 count, Ticket first,
                const std::function<RowSizes(Ticket)>& sizes_of_item);

  // Returns once everything added has come back.
  void flush();

 private:
  void put(Degree degree, Request request, ByteView public_key, ByteView message, ByteView signature);
  void prepare(BatchParams& /*params*/) override {}
  void receive(const PendingBatch& batch) override;

  Verifier& verifier_;
  Callback callback_;
  PerDegree<std::optional<Batcher>> batchers_;
};

}  // namespace falcongpu
