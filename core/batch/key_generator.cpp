#include "core/batch/key_generator.hpp"

#include <algorithm>
#include <utility>

#include "core/base/threads.hpp"

namespace falcongpu {
namespace {

// A few solves fail, and on a GPU a second round for them would take as long as the first.
u64 with_spares(u64 keys) { return keys + keys / 16; }

Plan plan_with_spares(Plan plan) {
  plan.expected_items = with_spares(plan.expected_items);
  return plan;
}

}  // namespace

KeyGenerator::KeyGenerator(Backend& backend, Degree degree, const Plan& plan)
    : degree_(degree),
      threads_(plan.threads),
      seed_words_per_key_(kKeySeedWords *
                          with_degree(degree, []<int LogN>() { return kCandidatesPerKey<LogN>; })),
      pool_(backend.key_maker(degree), backend, plan_with_spares(plan), seed_words_per_key_),
      signer_(backend, no_keys_,
              {.threads = plan.threads, .batch = pool_.batch_size(), .slots_per_thread = 1}) {}

void KeyGenerator::generate(u64 count, const Callback& callback) {
  const u64 share = std::min<u64>((count + threads_ - 1) / threads_, pool_.batch_size());
  std::mutex mutex;
  u64 unclaimed = count;
  // Hands back what the last batch fell short by, and takes on the next.
  const auto claim = [&](u64 shortfall) {
    const std::lock_guard lock(mutex);
    unclaimed += shortfall;
    const u64 taken = std::min(unclaimed, share);
    unclaimed -= taken;
    return static_cast<u32>(taken);
  };
  run_team(static_cast<unsigned>(std::min<u64>(threads_, count)), [&](unsigned /*thread*/) {
    SignQueue trial(signer_, [](Ticket, ByteView) {});  // it throws unless each signature verifies
    int barren_batches = 0;
    std::deque<Order> away;  // so that a GPU solves the next batch while this thread checks the last
    for (u64 shortfall = 0;;) {
      checkpoint();
      for (u32 wanted = 0;
           away.size() < pool_.slots_per_thread() && (wanted = claim(std::exchange(shortfall, 0))) != 0;)
        away.push_back(start_batch(wanted));
      if (away.empty()) return;
      const u32 wanted = away.front().wanted;
      std::vector<SecretKey> keys = keys_in(std::move(away.front()));
      away.pop_front();
      for (const SecretKey& key : keys) trial.add_with_key(key, bytes_of("falcongpu/trial"), 0);
      trial.flush();
      barren_batches = keys.empty() ? barren_batches + 1 : 0;
      if (barren_batches == 100) throw Error(Code::backend_faulty, "key generation finds no keys");
      shortfall = wanted - keys.size();
      callback(std::move(keys));
    }
  });
}

KeyGenerator::Order KeyGenerator::start_batch(u32 wanted) {
  const auto count = static_cast<u32>(std::min<u64>(with_spares(wanted), pool_.batch_size()));
  PendingBatch batch(pool_, count * seed_words_per_key_);
  batch.params = {.count = count, .payload_words = count * seed_words_per_key_};
  fill_random({reinterpret_cast<u8*>(batch.memory.payload.data()), batch.params.payload_words * sizeof(u64)});
  batch.submit();
  return {std::move(batch), wanted};
}

std::vector<SecretKey> KeyGenerator::keys_in(Order order) {
  auto& [batch, wanted] = order;
  batch.collect();
  const BatchParams& params = batch.params;
  const SlotMemory& memory = batch.memory;
  const Sizes sizes = sizes_of(degree_);
  const std::size_t pair_words = memory.output.size() / memory.results.size();
  std::vector<SecretKey> keys;
  for (u32 i = 0; i < params.count && keys.size() < wanted; ++i) {
    if (memory.results[i].outcome != AttemptResult::done) continue;
    const auto* const pair = reinterpret_cast<const u8*>(memory.output.data() + i * pair_words);
    keys.push_back(SecretKey::decode({pair, sizes.secret_key},
                                     PublicKey::decode({pair + sizes.secret_key, sizes.public_key})));
  }
  pool_.give_back(std::move(batch.slot));
  return keys;
}

void generate_keys(Backend& backend, const Algorithm& algorithm, u64 count, unsigned threads,
                   const KeyGenerator::Callback& take) {
  if (algorithm.is_falcon())
    return KeyGenerator(backend, algorithm.degree, {.threads = threads, .expected_items = count})
        .generate(count, take);
  parallel_for(count, threads, [&take](std::size_t /*index*/) { take({SecretKey::generate_ed25519()}); });
}

SecretKeys generate_keys(Backend& backend, Degree degree, u64 count, unsigned threads) {
  SecretKeys ring;
  std::mutex mutex;
  generate_keys(backend, algorithm_of(degree), count, threads, [&](std::vector<SecretKey>&& keys) {
    const std::lock_guard lock(mutex);
    for (SecretKey& key : keys) ring.add(std::move(key));
  });
  return ring;
}

}  // namespace falcongpu
