// Verification in batches.
#pragma once

#include <functional>

#include "core/pipeline/conveyor.hpp"
#include "core/pipeline/key_table.hpp"

namespace falcongpu {

// Keys loaded on a back end, shared by the threads that verify with them.
class Verifier {
 public:
  // With no keys, each item brings its own.
  Verifier(Backend& backend, const PublicKeys& keys, const Plan& plan);

  [[nodiscard]] const SlotPool& pool(Degree degree) const { return *pools_[degree]; }

 private:
  friend class VerifyQueue;

  const PublicKeys& keys_;
  KeyTable<PublicKey> table_;
  PerDegree<std::unique_ptr<SlotPool>> pools_;
};

// One thread's way in. Verdicts come back through the callback, on this thread, during this call or a later
// one and in no fixed order.
class VerifyQueue final : Conveyor::Handler {
 public:
  // It must not call the queue.
  using Callback = std::function<void(Ticket, Verdict)>;

  VerifyQueue(Verifier& verifier, Callback callback);
  VerifyQueue(const VerifyQueue&) = delete;
  VerifyQueue& operator=(const VerifyQueue&) = delete;
  ~VerifyQueue() = default;

  void add(KeyIndex key, ByteView message, ByteView signature, Ticket ticket);
  // `hashed` has absorbed the signature's nonce and then the message.
  void add_hashed(KeyIndex key, const falcon::KeccakState& hashed, ByteView signature, Ticket ticket);
  // For a verifier without keys.
  void add_with_key(ByteView public_key, ByteView message, ByteView signature, Ticket ticket);

  // Returns once everything added has come back.
  void flush();
  // See Conveyor.
  void repeat_oldest(Degree degree) { conveyors_[degree]->repeat_oldest(); }

 private:
  void put(Degree degree, Entry entry, ByteView public_key, ByteView message, ByteView signature);
  void prepare(Order& /*order*/) override {}
  void receive(const Load& load) override;

  Verifier& verifier_;
  Callback callback_;
  PerDegree<std::optional<Conveyor>> conveyors_;
};

}  // namespace falcongpu
