// Key generation in batches.
#pragma once

#include "core/batch/signer.hpp"

namespace falcongpu {

class KeyGenerator {
 public:
  // Takes each batch of keys. Several threads call it at once.
  using Callback = std::function<void(std::vector<SecretKey>&&)>;

  KeyGenerator(Backend& backend, Degree degree, const Plan& plan);

  [[nodiscard]] u32 batch_size() const { return pool_.batch_size(); }
  [[nodiscard]] u32 slots_per_thread() const { return pool_.slots_per_thread(); }

  // Every key delivered has passed the checks of SecretKey::decode, and made a signature that verifies.
  void generate(u64 count, const Callback& callback);

 private:
  struct Order {
    PendingBatch batch;
    u32 wanted;
  };

  Order start_batch(u32 wanted);
  std::vector<SecretKey> keys_in(Order order);

  Degree degree_;
  unsigned threads_;
  u32 seed_words_per_key_;
  SlotPool pool_;
  SecretKeys no_keys_;
  Signer signer_;
};

// Ed25519 keys are made by the threads themselves.
void generate_keys(Backend& backend, const Algorithm& algorithm, u64 count, unsigned threads,
                   const KeyGenerator::Callback& take);
SecretKeys generate_keys(Backend& backend, Degree degree, u64 count, unsigned threads);

}  // namespace falcongpu
