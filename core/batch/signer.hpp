// Signing in batches, with retries and the checks that guard the key.
#pragma once

#include <atomic>
#include <functional>

#include "core/batch/batcher.hpp"
#include "core/batch/key_table.hpp"
#include "core/batch/message_hasher.hpp"

namespace falcongpu {

std::string_view name_of(KeyMode mode);

// A table pays for itself only from a few signatures a key. Gives nothing where it does.
std::optional<KeyMode> mode_for_few_signatures(u64 signatures, u64 keys);

// A sound signer needs a second attempt about once in a thousand.
inline constexpr u8 kMostAttempts = 100;

// Keys loaded on a back end, shared by the threads that sign with them.
class Signer {
 public:
  // Without a mode, it picks one from the signatures per key and the memory free. With no keys, each item
  // brings its own.
  Signer(Backend& backend, const SecretKeys& keys, const Plan& plan, std::optional<KeyMode> mode = {});

  [[nodiscard]] const SecretKeys& keys() const { return keys_; }
  [[nodiscard]] KeyMode mode() const { return mode_; }
  // Those of that key's batches.
  [[nodiscard]] const SlotPool& pool(KeyIndex key) const { return *pools_[keys_.at(key).degree()]; }
  [[nodiscard]] u32 batch_size(KeyIndex key) const { return pool(key).batch_size(); }
  // The most items of one key that a thread's batches hold.
  [[nodiscard]] std::size_t under_way_on_a_thread() const;

 private:
  friend class SignQueue;

  const SecretKeys& keys_;
  KeyTable<SecretKey> table_;
  KeyMode mode_;
  PerDegree<std::unique_ptr<SlotPool>> pools_;
  PerDegree<std::unique_ptr<Executor>> oracles_;
  std::atomic<bool> failed_a_check_{false};  // after which no queue opens
};

// What tests vary. The program leaves both alone.
struct SignTuning {
  std::function<void(std::span<u8>)> random = fill_random;
  u32 length_limit = 0;  // 0 for the padded size; a lower one lifts the bounds on a batch's statistics
};

// One thread's way in. Signatures come back through the callback, on this thread, during later calls and in
// no fixed order. If any check fails, a call throws and nothing from that batch is released.
class SignQueue {
 public:
  // The signature is empty where an attempt failed that the queue cannot repeat. It must not call the queue.
  using Callback = std::function<void(Ticket, ByteView signature)>;

  SignQueue(Signer& signer, Callback callback, SignTuning tuning = {});
  SignQueue(const SignQueue&) = delete;
  SignQueue& operator=(const SignQueue&) = delete;
  ~SignQueue();

  // Only this one takes an Ed25519 key too, whose signature comes back at once.
  void add(KeyIndex key, ByteView message, Ticket ticket);
  // For a signer without keys. The key must last until its signature is back.
  void add_with_key(const SecretKey& key, ByteView message, Ticket ticket);

  // For a message that streams past. One attempt.
  MessageHasher begin_message(KeyIndex key);
  void add(KeyIndex key, const MessageHasher& message, Ticket ticket);
  // The two halves of that. Each call gives another nonce, even if the system's randomness is stuck.
  EarlyNonce new_nonce(KeyIndex key);
  void add_hashed(KeyIndex key, const HashedMessage& message, Ticket ticket);

  // For known answers. One attempt.
  void add_known(KeyIndex key, const GivenRandomness& randomness, ByteView message, Ticket ticket);

  // Returns once everything added has come back.
  void flush();

 private:
  class OfDegree;
  struct Retry {
    Request request;
    Bytes message;
  };

  [[nodiscard]] Request request_for(KeyIndex key, Input input, Ticket ticket) const;
  void put(Request request, ByteView prefix, ByteView message);
  void put_retries();

  Signer& signer_;
  Callback callback_;
  SignTuning tuning_;
  PerDegree<std::unique_ptr<OfDegree>> degrees_;
  std::vector<Retry> retries_;
  u64 early_nonces_ = 0;
};

}  // namespace falcongpu
