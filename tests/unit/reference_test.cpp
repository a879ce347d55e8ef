// The plain Falcon of core/reference is held to the known answers, and every back end is held to it.
// The fast back ends share their mathematics, so comparing them with each other misses a mistake there.
#include <algorithm>
#include <bit>
#include <set>

#include "core/base/hash.hpp"
#include "core/cpu/vector_unit.hpp"
#include "core/cpu/workers.hpp"
#include "core/falcon/gaussian.hpp"
#include "core/reference/falcon.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

template <class Array>
Array array_of(const Bytes& bytes) {
  REQUIRE(bytes.size() == sizeof(Array));
  return falcon::load_as<Array>(bytes.data());
}

reference::PrivateKey plain_key(const Bytes& encoded) {
  std::optional<reference::PrivateKey> key = reference::decode_private_key(encoded);
  REQUIRE(key.has_value());
  return std::move(*key);
}

// As NIST's harness does: each attempt's seed is the next 56 bytes of SHAKE256(sign_seed).
reference::Attempt known_attempt(const reference::PrivateKey& key, const Json& vector, const Json& sign_seed,
                                 int number = 0) {
  reference::Shake256 shake(unhex(sign_seed));
  reference::Seed seed{};
  for (int i = 0; i <= number; ++i) std::ranges::generate(seed, [&shake] { return shake.next_byte(); });
  return reference::Sign(key, unhex(vector.at("msg")), array_of<reference::Nonce>(unhex(vector.at("nonce"))),
                         seed, key.public_key.parameters.padded_bytes);
}

void check_known_signatures(const std::vector<Json>& vectors, std::size_t count) {
  REQUIRE(vectors.size() == count);
  for (const Json& vector : vectors) {
    const reference::PrivateKey key = plain_key(unhex(vector.at("sk")));
    CHECK(key.public_key.h == reference::decode_public_key(unhex(vector.at("pk"))).value().h);
    CHECK(known_attempt(key, vector, vector.at("sign_seed")).signature == unhex(vector.at("sig")));
  }
}

Verdict plain_verdict(const Bytes& public_key, const Bytes& message, const Bytes& signature) {
  const std::optional<reference::PublicKey> key = reference::decode_public_key(public_key);
  const auto verdict = key ? reference::Verify(*key, message, signature) : reference::Verdict::malformed;
  if (verdict == reference::Verdict::valid) return Verdict::valid;
  return verdict == reference::Verdict::invalid ? Verdict::invalid : Verdict::malformed;
}

void check_verdicts(const std::vector<Json>& vectors, std::size_t count) {
  REQUIRE(vectors.size() == count);
  for (const Json& vector : vectors) {
    INFO(vector.value("why", "interoperability"));
    const Verdict verdict =
        plain_verdict(unhex(vector.at("pk")), unhex(vector.at("msg")), unhex(vector.at("sig")));
    CHECK((verdict == Verdict::valid) == vector.value("valid", true));
  }
}

void check_refused(const std::vector<Json>& vectors, std::size_t count) {
  REQUIRE(vectors.size() == count);
  for (const Json& vector : vectors) {
    INFO(vector.at("why"));
    CHECK_FALSE(reference::decode_private_key(unhex(vector.at("sk"))).has_value());
  }
}

// Bit patterns, from left to right.
void list_leaves(const reference::Tree& tree, std::vector<u64>& leaves) {
  if (tree.children.empty()) leaves.push_back(std::bit_cast<u64>(tree.leaf));
  for (const reference::Tree& child : tree.children) list_leaves(child, leaves);
}

// The same keys, as each side decodes them.
struct Keys {
  SecretKeys fast;
  std::vector<reference::PrivateKey> plain;

  void add(ByteView encoded) {
    fast.add(SecretKey::decode(encoded));
    plain.push_back(plain_key({encoded.begin(), encoded.end()}));
  }
};

Keys new_keys(Degree degree, u32 count, SeededRandom& random) {
  Keys keys;
  for (u32 i = 0; i < count; ++i) {
    std::array<u64, kKeySeedWords> seed{};
    random(writable_bytes(seed));
    keys.add(cpu::secret_key_from_seed(degree, seed));
  }
  return keys;
}

struct Request {
  KeyIndex key;
  Bytes message;
  GivenRandomness randomness;
};

// Messages take up to four blocks of SHAKE256.
Request new_request(KeyIndex key, SeededRandom& random) {
  Request request = {key, random.bytes(random.below(500)), {}};
  random(writable_bytes(request.randomness));
  return request;
}

reference::Attempt plain_attempt(const Keys& keys, const Request& request, u32 length_limit) {
  return reference::Sign(keys.plain[request.key], request.message,
                         std::bit_cast<reference::Nonce>(request.randomness.nonce),
                         std::bit_cast<reference::Seed>(request.randomness.seed), length_limit);
}

// The one difference that is meant: the fast code's random stream has an end, and it retries on reaching it.
bool outruns_fast_stream(Degree degree, const reference::Attempt& attempt) {
  const std::size_t end = with_degree(degree, []<int LogN>() { return falcon::kStreamEnd<LogN>; });
  return attempt.random_bytes >= end;
}

// The back end under test, then the scalar lane and each vector unit.
template <class Check>
void on_every_backend(Check check) {
  const auto run = [&check](Backend& on, const std::string& name) {
    INFO(name);
    check(on);
  };
  run(backend(), backend().hardware());
  run(*make_scalar_backend(), "scalar");
  for (const cpu::VectorUnit* unit : cpu::usable_vector_units())
    run(*cpu::make_vector_backend(unit), unit->name);
}

// Returns how many of the attempts must be retried.
std::size_t check_same_attempts(const Keys& keys, const std::vector<Request>& requests, u32 length_limit) {
  std::vector<Bytes> expected;
  for (const Request& request : requests) {
    const reference::Attempt attempt = plain_attempt(keys, request, length_limit);
    expected.push_back(outruns_fast_stream(keys.fast[request.key].degree(), attempt) ? Bytes{}
                                                                                     : attempt.signature);
  }
  on_every_backend([&](Backend& on) {
    for (const KeyMode mode : kKeyModes) {
      INFO(std::string(name_of(mode)));
      Signer signer(on, keys.fast, {1, static_cast<u32>(requests.size())}, mode);
      std::size_t same = 0;
      const auto compare = [&](Ticket i, ByteView made) { same += std::ranges::equal(made, expected.at(i)); };
      SignQueue queue(signer, compare, {fill_random, length_limit});
      for (std::size_t i = 0; i < requests.size(); ++i)
        queue.add_known(requests[i].key, requests[i].randomness, requests[i].message, i);
      queue.flush();
      CHECK(same == requests.size());
    }
  });
  return std::ranges::count(expected, Bytes{});
}

struct SignedMessage {
  KeyIndex key;
  Bytes message;
  Bytes signature;
};

// The claim itself, plain and padded, and then each of those altered in several ways.
void add_alterations(const SignedMessage& plain, const Keys& keys, SeededRandom& random,
                     std::vector<SignedMessage>& claims) {
  SignedMessage padded = plain;
  padded.signature.resize(sizes_of(keys.fast[plain.key].degree()).padded_signature);
  const auto flip_a_bit = [&random](u8& byte) { byte ^= 1 << random.below(8); };
  for (const SignedMessage& claim : {plain, padded}) {
    const std::size_t size = claim.signature.size();
    const auto copy = [&]() -> SignedMessage& { return claims.emplace_back(claim); };
    copy();
    copy().key = (claim.key + 1) % keys.fast.size();
    copy().message.push_back(0);
    copy().signature.resize(size + 1);
    copy().signature.resize(size - 1);
    copy().signature.resize(random.below(size));
    flip_a_bit(copy().signature.front());
    flip_a_bit(copy().signature.back());
    for (int i = 0; i < 4; ++i) flip_a_bit(copy().signature[random.below(size)]);
  }
}

std::vector<Verdict> fast_verdicts(Backend& on, const PublicKeys& keys, bool keys_travel,
                                   const std::vector<SignedMessage>& claims) {
  const PublicKeys none;
  Verifier verifier(on, keys_travel ? none : keys, {1, 64});
  std::vector<Verdict> verdicts(claims.size());
  VerifyQueue queue(verifier, [&](Ticket i, Verdict verdict) { verdicts.at(i) = verdict; });
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const auto& [key, message, signature] = claims[i];
    if (keys_travel) {
      queue.add_with_key(keys[key].encoded(), message, signature, i);
    } else {
      queue.add(key, message, signature, i);
    }
  }
  queue.flush();
  return verdicts;
}

}  // namespace

TEST_CASE("core/reference reproduces NIST's 40 signatures" * needs_outside_data()) {
  check_known_signatures(outside_vectors("kat-512.jsonl"), 20);
  check_known_signatures(outside_vectors("kat-1024.jsonl"), 20);
}

// A difference in rounding seldom changes a signature, so this looks closer.
TEST_CASE("core/reference rounds, reads its stream and restarts as the outside trace does" *
          needs_outside_data()) {
  const Json trace = Json::parse(file_text(outside_data() + "/vectors/trace-512.json"));
  const Json vector = outside_vectors("kat-512.jsonl").at(0);
  const reference::PrivateKey key = plain_key(unhex(vector.at("sk")));
  std::vector<u64> leaves;
  list_leaves(key.tree, leaves);
  REQUIRE(leaves.size() == 512);
  const auto bits = [](const Json& hex) { return std::stoull(hex.get<std::string>(), nullptr, 16); };
  for (std::size_t i = 0; i < 16; ++i) {
    CHECK(leaves[i] == bits(trace.at("leaves_first").at(i)));
    CHECK(leaves[512 - 16 + i] == bits(trace.at("leaves_last").at(i)));
  }

  const Json& whole = trace.at("whole_signature");
  const reference::Attempt attempt = known_attempt(key, vector, vector.at("sign_seed"));
  CHECK(attempt.squared_norm == whole.at("squared_norm").get<i64>());
  CHECK(attempt.random_bytes == 512 * whole.at("buffer").get<u32>() + whole.at("offset").get<u32>());

  const Json& rare = trace.at("same_key_message_and_nonce_with_other_seeds");
  CHECK(known_attempt(key, vector, rare.at(0).at("sign_seed")).signature.empty());
  CHECK(known_attempt(key, vector, rare.at(0).at("sign_seed"), 1).signature == unhex(rare.at(0).at("sig")));
  CHECK(known_attempt(key, vector, rare.at(1).at("sign_seed")).signature == unhex(rare.at(1).at("sig")));
}

TEST_CASE("core/reference gives every outside verdict on signatures and keys" * needs_outside_data()) {
  check_verdicts(outside_vectors("invalid.jsonl"), 82);
  check_verdicts(outside_vectors("boundary.jsonl"), 26);
  check_verdicts(outside_vectors("interop.jsonl"), 48);
  check_refused(outside_vectors("bad-secret-keys.jsonl"), 28);
}

TEST_CASE("core/reference reproduces our own stored signatures and verdicts") {
  check_known_signatures(json_lines("tests/fixtures/known-answers.jsonl"), 6);
  check_verdicts(json_lines("tests/fixtures/verdicts.jsonl"), 32);
  check_refused(json_lines("tests/fixtures/bad-secret-keys.jsonl"), 14);
}

TEST_CASE("core/reference has correctly rounded roots of unity") {
  Hasher hasher(HashKind::sha256);
  for (int log_n = 2; log_n <= 10; ++log_n) {
    for (int j = 0; j < 1 << (log_n - 1); ++j)  // in the order of the published table
      hasher.update(object_bytes(reference::root(falcon::reverse_bits(j, log_n - 1), 1 << log_n)));
  }
  CHECK(to_hex(hasher.finish().bytes()) ==
        "8e7afabb6cef25f617ed85f2ef21b6ca45b5843b31aa52a85fec5eb0f7ce52b0");
}

TEST_SUITE("backend") {
  TEST_CASE("every back end and key mode makes core/reference's signatures and retries with new keys") {
    constexpr u32 kKeys = 3;
    constexpr u32 kEach = 19;  // fills the widest vectors, with some left over
    SeededRandom random(1);
    for (const Degree degree : kDegrees) {
      INFO(std::string(algorithm_of(degree).name));
      const u32 median_size = degree == Degree::falcon512 ? 655 : 1270;
      const Keys keys = new_keys(degree, kKeys, random);
      std::vector<Request> requests;
      for (u32 i = 0; i < kKeys * kEach; ++i) requests.push_back(new_request(i / kEach, random));
      CHECK(check_same_attempts(keys, requests, sizes_of(degree).padded_signature) < 3);
      const std::size_t too_long = check_same_attempts(keys, requests, median_size);
      CHECK(too_long > requests.size() / 4);
      CHECK(too_long < requests.size() * 3 / 4);
    }
  }

  // A search found these seeds, for the first stored key.
  TEST_CASE("every back end retries where core/reference passes the norm bound or the fast stream's end") {
    constexpr u64 kPassesBound = 385226;
    constexpr u64 kOutrunsStream = 293691;
    constexpr u32 kLimit = falcon::Params<9>::kPaddedBytes;
    Keys keys;
    keys.add(unhex(json_lines("tests/fixtures/known-answers.jsonl").at(0).at("sk")));
    std::vector<Request> requests;
    for (const u64 seed : {kPassesBound, kOutrunsStream, u64{0}}) {
      SeededRandom random(seed);
      requests.push_back(new_request(0, random));
    }
    CHECK(plain_attempt(keys, requests[0], kLimit).squared_norm > keys.plain[0].public_key.parameters.bound);
    const reference::Attempt long_one = plain_attempt(keys, requests[1], kLimit);
    CHECK(outruns_fast_stream(Degree::falcon512, long_one));
    CHECK_FALSE(long_one.signature.empty());
    CHECK(check_same_attempts(keys, requests, kLimit) == 2);
  }

  TEST_CASE("every back end gives core/reference's verdicts on altered signatures") {
    SeededRandom random(2);
    for (const Degree degree : kDegrees) {
      INFO(std::string(algorithm_of(degree).name));
      const Keys keys = new_keys(degree, 2, random);
      const PublicKeys public_keys = public_halves(keys.fast);
      std::vector<SignedMessage> claims;
      for (u32 i = 0; i < 6; ++i) {
        const Request request = new_request(i % 2, random);
        const Bytes signature = plain_attempt(keys, request, sizes_of(degree).padded_signature).signature;
        REQUIRE_FALSE(signature.empty());
        add_alterations({request.key, request.message, signature}, keys, random, claims);
      }
      std::vector<Verdict> expected;
      expected.reserve(claims.size());
      for (const auto& [key, message, signature] : claims) {
        const ByteView raw = public_keys[key].encoded();
        expected.push_back(plain_verdict({raw.begin(), raw.end()}, message, signature));
      }
      CHECK(std::set(expected.begin(), expected.end()).size() == 3);
      on_every_backend([&](Backend& on) {
        for (const bool keys_travel : {false, true}) {
          CAPTURE(keys_travel);
          CHECK(fast_verdicts(on, public_keys, keys_travel, claims) == expected);
        }
      });
    }
  }
}

}  // namespace falcongpu::test
