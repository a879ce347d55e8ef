// Equality with outside answers is the only evidence that the sampler is right: a wrong one still verifies.
#include <cstring>

#include "core/base/hash.hpp"
#include "core/cpu/workers.hpp"
#include "core/engine/self_test.hpp"
#include "core/falcon/hash_to_point.hpp"
#include "core/falcon/twiddles.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

// As NIST's harness does: each attempt's seed is the next 56 bytes of SHAKE256(sign_seed).
GivenRandomness randomness_of(const Json& nonce, const Json& sign_seed, int attempt = 0) {
  GivenRandomness randomness{};
  std::memcpy(randomness.nonce.data(), unhex(nonce).data(), sizeof randomness.nonce);
  falcon::ShakeReader reader(falcon::shake256(falcon::load_as<std::array<u64, 6>>(unhex(sign_seed).data())));
  for (int i = 0; i <= attempt; ++i) {
    for (u64& word : randomness.seed) word = reader.next();
  }
  return randomness;
}

SecretKeys key_of(const Json& vector) {
  SecretKeys keys;
  keys.add(SecretKey::decode(unhex(vector.at("sk"))));
  return keys;
}

void check_known_signatures(const std::vector<Json>& vectors) {
  for (const Json& vector : vectors) {
    const SecretKeys keys = key_of(vector);
    CHECK(to_hex(keys[0].public_key().encoded()) == vector.at("pk").get<std::string>());
    CHECK(to_hex(keys[0].encode()) == vector.at("sk").get<std::string>());
    for (const KeyMode mode : kKeyModes) {
      const Bytes signature = sign_known(
          keys, mode, randomness_of(vector.at("nonce"), vector.at("sign_seed")), unhex(vector.at("msg")));
      CHECK(to_hex(signature) == vector.at("sig").get<std::string>());
    }
  }
}

bool verifies_under_loaded_key(const Json& vector) {
  PublicKeys keys;
  try {
    keys.add(PublicKey::decode(unhex(vector.at("pk"))));
  } catch (const Error&) {
    return false;
  }
  Verifier verifier(backend(), keys, {1, kCopies});
  u32 valid = 0;
  VerifyQueue queue(verifier, [&](Ticket, Verdict verdict) { valid += verdict == Verdict::valid ? 1 : 0; });
  for (u32 i = 0; i < kCopies; ++i) queue.add(0, unhex(vector.at("msg")), unhex(vector.at("sig")), i);
  queue.flush();
  REQUIRE(valid % kCopies == 0);
  return valid != 0;
}

// In one queue, so that neighbouring lanes have different keys, and some of them bad ones.
std::vector<Verdict> verdicts_together(const std::vector<Json>& vectors) {
  const PublicKeys none;
  Verifier verifier(backend(), none, {1, 64});
  std::vector<Verdict> verdicts(vectors.size());
  VerifyQueue queue(verifier, [&](Ticket i, Verdict verdict) { verdicts.at(i) = verdict; });
  for (std::size_t i = 0; i < vectors.size(); ++i)
    queue.add_with_key(unhex(vectors[i].at("pk")), unhex(vectors[i].at("msg")), unhex(vectors[i].at("sig")),
                       i);
  queue.flush();
  return verdicts;
}

void check_verdicts(const std::vector<Json>& vectors) {
  std::vector<Verdict> one_by_one;
  for (const Json& vector : vectors) {
    INFO(vector.value("why", "interoperability"));
    const bool valid = vector.value("valid", true);
    const Verdict verdict =
        verify_with_key(backend(), unhex(vector.at("pk")), unhex(vector.at("msg")), unhex(vector.at("sig")));
    CHECK((verdict == Verdict::valid) == valid);
    CHECK(verifies_under_loaded_key(vector) == valid);
    one_by_one.push_back(verdict);
  }
  CHECK(verdicts_together(vectors) == one_by_one);
}

void check_refused(const std::vector<Json>& vectors) {
  for (const Json& vector : vectors) {
    INFO(vector.at("why"));
    CHECK_THROWS_AS(SecretKey::decode(unhex(vector.at("sk"))), Error);
  }
}

std::size_t keys_reproduced(Degree degree, const std::vector<Json>& vectors) {
  std::size_t same = 0;
  for (const Json& vector : vectors) {
    const auto seed = falcon::load_as<std::array<u64, kKeySeedWords>>(unhex(vector.at("keygen_seed")).data());
    same += to_hex(cpu::secret_key_from_seed(degree, seed)) == vector.at("sk").get<std::string>() ? 1 : 0;
  }
  return same;
}

}  // namespace

TEST_SUITE("backend") {
  TEST_CASE("every key mode reproduces NIST's 40 signatures" * needs_outside_data()) {
    for (const char* file : {"kat-512.jsonl", "kat-1024.jsonl"}) {
      const std::vector<Json> vectors = outside_vectors(file);
      REQUIRE(vectors.size() == 20);
      check_known_signatures(vectors);
    }
  }

  TEST_CASE("rare seeds restart and round as the reference's plain signer does" * needs_outside_data()) {
    const Json first = outside_vectors("kat-512.jsonl").at(0);
    const Json cases = Json::parse(file_text(outside_data() + "/vectors/trace-512.json"))
                           .at("same_key_message_and_nonce_with_other_seeds");
    const auto attempt = [&](std::size_t index, int number) {
      const GivenRandomness randomness =
          randomness_of(first.at("nonce"), cases.at(index).at("sign_seed"), number);
      return to_hex(sign_known(key_of(first), KeyMode::tree, randomness, unhex(first.at("msg"))));
    };
    CHECK(attempt(0, 0).empty());
    CHECK(attempt(0, 1) == cases.at(0).at("sig").get<std::string>());
    CHECK(attempt(1, 0) == cases.at(1).at("sig").get<std::string>());
  }

  TEST_CASE("every outside verdict is right" * needs_outside_data()) {
    for (const auto& [file, count] :
         {std::pair{"invalid.jsonl", 82U}, {"boundary.jsonl", 26U}, {"interop.jsonl", 48U}}) {
      const std::vector<Json> vectors = outside_vectors(file);
      REQUIRE(vectors.size() == count);
      check_verdicts(vectors);
    }
  }

  TEST_CASE("every key mode reproduces our own stored signatures") {
    const std::vector<Json> vectors = json_lines("tests/fixtures/known-answers.jsonl");
    REQUIRE(vectors.size() == 6);
    check_known_signatures(vectors);
  }

  TEST_CASE("every stored verdict of our own is right") {
    const std::vector<Json> vectors = json_lines("tests/fixtures/verdicts.jsonl");
    REQUIRE(vectors.size() == 32);
    check_verdicts(vectors);
  }

  TEST_CASE("the length limit is inclusive") {
    const Json vector = json_lines("tests/fixtures/known-answers.jsonl").at(0);
    const auto size = static_cast<u32>(unhex(vector.at("sig")).size());
    const auto sign_within = [&](u32 limit) {
      return sign_known(key_of(vector), KeyMode::tree,
                        randomness_of(vector.at("nonce"), vector.at("sign_seed")), unhex(vector.at("msg")),
                        limit);
    };
    CHECK(to_hex(sign_within(size)) == vector.at("sig").get<std::string>());
    CHECK(sign_within(size - 1).empty());
  }

  TEST_CASE("the self-test passes") {
    for (const Degree degree : kDegrees) CHECK_NOTHROW(run_self_test(backend(), degree));
  }
}

TEST_CASE("bad outside secret keys are refused" * needs_outside_data()) {
  const std::vector<Json> vectors = outside_vectors("bad-secret-keys.jsonl");
  REQUIRE(vectors.size() == 28);
  check_refused(vectors);
}

TEST_CASE("bad secret keys of our own are refused") {
  const std::vector<Json> vectors = json_lines("tests/fixtures/bad-secret-keys.jsonl");
  REQUIRE(vectors.size() == 14);
  check_refused(vectors);
}

TEST_CASE("key generation reproduces NIST's keys" * needs_outside_data()) {
  CHECK(keys_reproduced(Degree::falcon512, outside_vectors("kat-512.jsonl")) == 20);
  // In cases 1 and 14 our solver completes a pair that the reference passed over; its key is the next pair.
  CHECK(keys_reproduced(Degree::falcon1024, outside_vectors("kat-1024.jsonl")) == 18);
}

TEST_CASE("key generation reproduces our own stored keys") {
  for (const Json& vector : json_lines("tests/fixtures/known-answers.jsonl")) {
    CHECK(keys_reproduced(degree_of(vector), {vector}) == 1);
  }
}

TEST_CASE("hash to point stops at the right word" * needs_outside_data()) {
  const std::vector<Json> vectors = outside_vectors("hash_to_point.jsonl");
  REQUIRE(vectors.size() == 6);
  for (const Json& vector : vectors) {
    falcon::ShakeAbsorber absorber;
    for (const Bytes& part : {unhex(vector.at("nonce")), unhex(vector.at("msg"))})
      absorber.absorb(part.data(), part.size());
    falcon::KeccakState state = absorber.finish();
    std::vector<u16> point(vector.at("degree").get<std::size_t>());
    with_degree(degree_of(vector), [&]<int LogN>() { falcon::squeeze_point<LogN>(state, point.data()); });
    CHECK(point == vector.at("c").get<std::vector<u16>>());
  }
}

TEST_CASE("twiddles are correctly rounded") {
  Hasher hasher(HashKind::sha256);
  for (int index = 2; index < 1024; ++index) hasher.update(object_bytes(falcon::twiddle(index)));
  CHECK(to_hex(hasher.finish().bytes()) ==
        "8e7afabb6cef25f617ed85f2ef21b6ca45b5843b31aa52a85fec5eb0f7ce52b0");
}

}  // namespace falcongpu::test
