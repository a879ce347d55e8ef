#include <algorithm>
#include <set>

#include "core/base/threads.hpp"
#include "core/batch/key_generator.hpp"
#include "core/cpu/vector_unit.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

std::vector<Bytes> random_messages(std::size_t count, u64 seed, std::size_t longest = 300) {
  SeededRandom random(seed);
  std::vector<Bytes> messages;
  for (std::size_t i = 0; i < count; ++i) messages.push_back(random.bytes(8 + random.below(longest - 8)));
  return messages;
}

std::vector<Verdict> verify_all(Backend& on, const SecretKeys& keys, const std::vector<Bytes>& messages,
                                const std::vector<Bytes>& signatures, u32 batch = 0) {
  const PublicKeys public_keys = public_halves(keys);
  Verifier verifier(on, public_keys, {1, batch, 0, messages.size()});
  std::vector<Verdict> verdicts(messages.size());
  VerifyQueue queue(verifier, [&](Ticket i, Verdict verdict) { verdicts.at(i) = verdict; });
  for (u32 i = 0; i < messages.size(); ++i) queue.add(i % keys.size(), messages[i], signatures[i], i);
  queue.flush();
  return verdicts;
}

std::size_t count_valid(const std::vector<Verdict>& verdicts) {
  return static_cast<std::size_t>(std::ranges::count(verdicts, Verdict::valid));
}

// About half of all attempts are longer than this.
u32 tight_limit(Degree degree) { return degree == Degree::falcon512 ? 655 : 1270; }

struct Comparison {
  u32 keys;
  KeyMode mode;
  std::size_t messages;
  u32 batch;
  u32 length_limit;
};

// With the same randomness and batches, the back end must give the scalar lane's very bytes.
void check_agreement(Backend& on, Degree degree, Comparison comparison, unsigned threads = 1) {
  const SecretKeys keys = test_keys(degree, comparison.keys);
  const Plan plan = {threads, comparison.batch, 2};
  const std::unique_ptr<Backend> scalar = make_scalar_backend();
  Signer tested(on, keys, plan, comparison.mode);
  Signer oracle(*scalar, keys, plan, KeyMode::tree);
  std::atomic<std::size_t> equal{0};
  run_team(threads, [&](unsigned thread) {
    const std::vector<Bytes> messages = random_messages(comparison.messages / threads, thread);
    const SignTuning tuning = {SeededRandom(thread), comparison.length_limit};
    const std::vector<Bytes> made = sign_all(tested, keys.size(), messages, tuning);
    const std::vector<Bytes> expected = sign_all(oracle, keys.size(), messages, tuning);
    for (std::size_t i = 0; i < made.size(); ++i) equal += !made[i].empty() && made[i] == expected[i] ? 1 : 0;
  });
  CHECK(equal == comparison.messages);
}

}  // namespace

TEST_SUITE("backend") {
  TEST_CASE("a forged item fails alone, at any batch size") {
    for (const Degree degree : kDegrees) {
      const SecretKeys keys = test_keys(degree, 1);
      for (const u32 batch : {1U, 7U, 31U, 32U, 33U, 64U, 65U}) {
        std::vector<Bytes> messages = random_messages(batch + 2, batch);
        Signer signer(backend(), keys, {1, batch});
        const std::vector<Bytes> signatures = sign_all(signer, 1, messages);
        messages[batch - 1][0] ^= 1;
        const std::vector<Verdict> verdicts = verify_all(backend(), keys, messages, signatures, batch);
        CHECK(verdicts[batch - 1] == Verdict::invalid);
        CHECK(count_valid(verdicts) == batch + 1);
      }
    }
  }

  TEST_CASE("messages of any length sign as a streamed hash of them verifies") {
    SeededRandom random(1);
    std::vector<Bytes> messages;
    for (std::size_t size = 0; size < 250; ++size) messages.push_back(random.bytes(size));
    messages.push_back(random.bytes(100'001));  // more than a slot holds
    messages.push_back(random.bytes(5));
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    Signer signer(backend(), keys, {1, 40});
    const std::vector<Bytes> signatures = sign_all(signer, 1, messages);
    CHECK(count_valid(verify_all(backend(), keys, messages, signatures, 40)) == messages.size());

    const PublicKeys public_keys = public_halves(keys);
    Verifier verifier(backend(), public_keys, {1, 40});
    std::size_t valid = 0;
    VerifyQueue queue(verifier, [&](Ticket, Verdict verdict) { valid += verdict == Verdict::valid ? 1 : 0; });
    for (std::size_t i = 0; i < messages.size(); ++i) {
      MessageHasher hasher = VerifyQueue::begin_message(signatures[i]);
      hasher.update(messages[i]);
      queue.add(0, hasher, signatures[i], i);
    }
    queue.flush();
    CHECK(valid == messages.size());
  }

  TEST_CASE("a streamed message is signed, unless its two hashes differ") {
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    Signer signer(backend(), keys, {1, 4});
    Bytes signature;
    SignQueue queue(signer, [&](Ticket, ByteView made) { signature.assign(made.begin(), made.end()); },
                    {SeededRandom(2)});
    const Bytes message = SeededRandom(3).bytes(1000);
    HashedMessage hashed = {queue.new_nonce(0), {}, {}};
    falcon::ShakeAbsorber absorber;
    absorber.absorb(object_bytes(hashed.start.nonce).data(), falcon::kNonceBytes);
    absorber.absorb(message.data(), message.size());
    hashed.for_signing = hashed.for_checking = absorber.finish();
    queue.add_hashed(0, hashed, 0);
    queue.flush();
    CHECK(verify_with_key(backend(), keys[0].public_key().encoded(), message, signature) == Verdict::valid);

    signature.clear();
    hashed.for_checking[24] ^= 1;
    queue.add_hashed(0, hashed, 0);
    CHECK_THROWS_AS(queue.flush(), Error);
    CHECK(signature.empty());
  }

  TEST_CASE("retries go on until each signature is short enough, with a new nonce each time") {
    for (const Degree degree : kDegrees) {
      const SecretKeys keys = test_keys(degree, 1);
      const std::vector<Bytes> messages(100, Bytes{1, 2, 3});
      Signer signer(backend(), keys, {1, 16});
      const std::vector<Bytes> signatures = sign_all(signer, 1, messages, {fill_random, tight_limit(degree)});
      std::set<Bytes> nonces;
      for (const Bytes& signature : signatures) {
        REQUIRE(signature.size() <= tight_limit(degree));
        nonces.emplace(signature.begin() + 1, signature.begin() + falcon::kBodyOffset);
      }
      CHECK(nonces.size() == messages.size());
      CHECK(count_valid(verify_all(backend(), keys, messages, signatures)) == messages.size());
    }
  }

  TEST_CASE("a limit that nothing meets stops the run instead of hanging it") {
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    Signer signer(backend(), keys, {1, 2});
    CHECK_THROWS_AS(sign_all(signer, 1, {Bytes{1}}, {fill_random, 100}), Error);
  }

  TEST_CASE("keys of both degrees mix in one queue") {
    SecretKeys keys = test_keys(Degree::falcon1024, 2);
    for (const SecretKey& key : test_keys(Degree::falcon512, 3)) keys.add(key);
    const std::vector<Bytes> messages = random_messages(60, 4);
    for (const KeyMode mode : kKeyModes) {
      Signer signer(backend(), keys, {1, 16}, mode);
      CHECK(count_valid(verify_all(backend(), keys, messages, sign_all(signer, keys.size(), messages))) ==
            60);
    }
  }

  TEST_CASE("every key mode gives the scalar lane's bytes") {
    for (const Degree degree : kDegrees) {
      for (const KeyMode mode : kKeyModes)
        check_agreement(backend(), degree, {1, mode, 70, 33, tight_limit(degree)});
      for (const KeyMode mode : {KeyMode::tree, KeyMode::balanced})
        check_agreement(backend(), degree, {5, mode, 140, 67, tight_limit(degree)});
    }
  }

  TEST_CASE("generated keys are distinct, as many as asked for, and sign") {
    for (const Degree degree : kDegrees) {
      const SecretKeys keys = generate_keys(backend(), degree, 37, 2);
      REQUIRE(keys.size() == 37);
      const std::vector<Bytes> messages = random_messages(37, 5);
      Signer signer(backend(), keys, {1, 0, 0, 37});
      CHECK(signer.mode() == KeyMode::per_item);
      CHECK(count_valid(verify_all(*make_scalar_backend(), keys, messages, sign_all(signer, 37, messages))) ==
            37);
    }
  }
}

TEST_CASE("every vector unit of this processor gives the scalar lane's bytes and verdicts") {
  if (cpu::usable_vector_units().empty()) MESSAGE("SKIPPED: this processor has no vector unit that we use");
  for (const cpu::VectorUnit* unit : cpu::usable_vector_units()) {
    INFO(unit->name);
    const std::unique_ptr<Backend> vectors = cpu::make_vector_backend(unit);
    for (const Degree degree : kDegrees) {
      check_agreement(*vectors, degree, {3, KeyMode::tree, 2000, 101, tight_limit(degree) + 3}, 2);
      const SecretKeys keys = test_keys(degree, 1);
      const std::vector<Bytes> messages = random_messages(203, 6);
      Signer signer(*vectors, keys, {});
      std::vector<Bytes> signatures = sign_all(signer, 1, messages);
      SeededRandom random(7);
      for (std::size_t i = 0; i < signatures.size(); i += 3)
        signatures[i][random.below(signatures[i].size())] ^= 1 << i % 8;
      const std::vector<Verdict> verdicts = verify_all(*vectors, keys, messages, signatures);
      CHECK(verdicts == verify_all(*make_scalar_backend(), keys, messages, signatures));
      CHECK(count_valid(verdicts) == 135);
    }
  }
}

TEST_CASE("in every vector unit, each lane is verified under its own key, loaded or travelling") {
  constexpr u32 kKeys = 7;
  constexpr u32 kItems = 75;
  for (const Degree degree : kDegrees) {
    const SecretKeys keys = test_keys(degree, kKeys);
    const PublicKeys public_keys = public_halves(keys);
    const std::vector<Bytes> messages = random_messages(kItems, 8);
    Signer signer(backend(), keys, {});
    const std::vector<Bytes> signatures = sign_all(signer, kKeys, messages);
    for (const cpu::VectorUnit* unit : cpu::usable_vector_units()) {
      INFO(unit->name);
      const std::unique_ptr<Backend> vectors = cpu::make_vector_backend(unit);
      Verifier verifier(*vectors, public_keys, {1, 37});
      std::vector<Verdict> verdicts(kItems);
      std::vector<Verdict> expected;
      VerifyQueue queue(verifier, [&](Ticket i, Verdict verdict) { verdicts.at(i) = verdict; });
      for (u32 i = 0; i < kItems; ++i) {
        const bool neighbours_key = i % 5 == 0;
        const KeyIndex key = (i + (neighbours_key ? 1 : 0)) % kKeys;
        expected.push_back(neighbours_key ? Verdict::invalid : Verdict::valid);
        if (i % 3 != 0) {
          queue.add(key, messages[i], signatures[i], i);
          continue;
        }
        Bytes raw(public_keys[key].encoded().begin(), public_keys[key].encoded().end());
        if (i % 4 == 0) {
          raw[1] = 0xff;  // a coefficient above q
          expected.back() = Verdict::malformed;
        }
        queue.add_with_key(raw, messages[i], signatures[i], i);
      }
      queue.flush();
      CHECK(verdicts == expected);
    }
  }
}

TEST_SUITE("gpu") {
  TEST_CASE("GPU and CPU agree on 100,000 messages of each degree, retries included") {
    // Three bytes above the median length, about one attempt in ten is retried.
    for (const Degree degree : kDegrees)
      check_agreement(backend(), degree, {1, KeyMode::tree, 100'000, 1500, tight_limit(degree) + 3}, 16);
  }
}

}  // namespace falcongpu::test
