// The vectors have a decoder, draws and a product of their own, which must agree with the scalar lane's.
#include <algorithm>

#include "core/cpu/vector_unit.hpp"
#include "core/falcon/hash_to_point.hpp"
#include "core/falcon/key_codec.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

using namespace falcon;

// A key, nonce and message under which the given s2 verifies with s1 = 0, so that one misread value fails.
template <int LogN>
struct Tailored {
  static constexpr int kN = Params<LogN>::kN;
  std::array<i32, kN> s2{};
  Bytes nonce = Bytes(kNonceBytes, 7);
  Bytes message = Bytes(9, 1);

  // Nothing if s2 has no inverse.
  [[nodiscard]] std::optional<PublicKey> key() const {
    ShakeAbsorber shake;
    for (const Bytes& part : {nonce, message}) shake.absorb(part.data(), part.size());
    KeccakState state = shake.finish();
    std::array<u16, kN> point{};
    std::array<u16, kN> inverse{};
    std::array<u16, kN> scratch{};
    std::array<u16, kN> h{};
    squeeze_point<LogN>(state, point.data());
    ntt<LogN>([this](int j) { return residue_of(s2[j]); }, inverse.data());
    if (std::ranges::count(inverse, 0) != 0) return std::nullopt;
    for (u16& value : inverse) value = static_cast<u16>(divided_by_n<LogN>(inverses<1>({value})[0]));
    multiply_mod_q<LogN>(residue_reader(point.data()), inverse.data(), scratch.data(),
                         [&h](int j, u32 value) { h[j] = static_cast<u16>(reduce(value)); });
    Bytes raw(Params<LogN>::kPublicBytes);
    encode_public_key<LogN>(h.data(), raw.data());
    return PublicKey::decode(raw);
  }

  // Bit by bit, so that it can also write what the encoder would refuse.
  [[nodiscard]] Bytes signature(int minus_zero_at = -1) const {
    std::vector<bool> bits;
    for (int j = 0; j < kN; ++j) {
      const int magnitude = j == minus_zero_at ? 0 : std::abs(s2[j]);
      bits.push_back(s2[j] < 0 || j == minus_zero_at);
      for (int bit = 6; bit >= 0; --bit) bits.push_back((magnitude >> bit & 1) != 0);
      bits.insert(bits.end(), static_cast<std::size_t>(magnitude >> 7), false);
      bits.push_back(true);
    }
    Bytes bytes(kBodyOffset + (bits.size() + 7) / 8);
    bytes[0] = Params<LogN>::kSignatureHeader;
    std::ranges::copy(nonce, bytes.begin() + 1);
    for (std::size_t i = 0; i < bits.size(); ++i) bytes[kBodyOffset + i / 8] |= bits[i] ? 0x80 >> i % 8 : 0;
    return bytes;
  }
};

std::vector<Verdict> verdicts_of(Backend& on, const PublicKey& key, ByteView message,
                                 const std::vector<Bytes>& signatures) {
  PublicKeys keys;
  keys.add(key);
  Verifier verifier(on, keys, {1, static_cast<u32>(signatures.size())});
  std::vector<Verdict> verdicts(signatures.size());
  VerifyQueue queue(verifier, [&](Ticket i, Verdict verdict) { verdicts.at(i) = verdict; });
  for (Ticket i = 0; i < signatures.size(); ++i) queue.add(0, message, signatures[i], i);
  queue.flush();
  return verdicts;
}

// The first two are valid, and the next eight malformed.
template <int LogN>
std::vector<Bytes> spellings_of(Tailored<LogN> tailored, SeededRandom& random) {
  using P = Params<LogN>;
  const Bytes plain = tailored.signature();
  REQUIRE(plain.size() + 1 < P::kPaddedBytes);
  const auto resized = [&plain](std::size_t size) {
    Bytes bytes = plain;
    bytes.resize(size);
    return bytes;
  };
  std::vector<Bytes> all = {plain,
                            resized(P::kPaddedBytes),
                            resized(plain.size() + 1),
                            resized(plain.size() - 1),
                            resized(P::kLongestBytes),
                            tailored.signature(static_cast<int>(random.below(P::kN)))};
  all.emplace_back(resized(P::kPaddedBytes)).at(plain.size() + random.below(P::kPaddedBytes - plain.size())) =
      1 << random.below(8);
  all.emplace_back(plain).front() ^= 1 << random.below(8);
  all.emplace_back(resized(kBodyOffset)).resize(P::kLongestBytes);
  tailored.s2[random.below(P::kN)] = static_cast<i32>(2048 + random.below(512));
  all.push_back(tailored.signature());
  for (int bit = 0; bit < 8; ++bit) {
    all.emplace_back(plain).back() ^= 1 << bit;
    all.emplace_back(all[bit % 2]).at(random.below(plain.size())) ^= 1 << bit;
  }
  all.push_back(resized(kBodyOffset + 1 + random.below(plain.size() - kBodyOffset)));
  return all;
}

template <int LogN>
void check_spellings(Backend& vectors) {
  constexpr int kN = Params<LogN>::kN;
  const std::unique_ptr<Backend> scalar = make_scalar_backend();
  SeededRandom random(LogN);
  const auto up_to = [&random](u64 limit) { return static_cast<i32>(random.below(2 * limit + 1) - limit); };
  int tried = 0;
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    Tailored<LogN> tailored;
    for (i32& value : tailored.s2) value = up_to(160);
    // A run of large ones, at either end or anywhere, that fits the decoder's window or does not.
    const int first = std::array{0, kN - 5, static_cast<int>(random.below(kN - 5))}[round % 3];
    for (int j = first; j < first + round % 7 && j < kN; ++j)
      tailored.s2[j] = round % 5 == 0 ? -2047 : up_to(2047);
    const std::optional<PublicKey> key = tailored.key();
    if (!key) continue;
    ++tried;
    const std::vector<Bytes> spellings = spellings_of(tailored, random);
    const std::vector<Verdict> verdicts = verdicts_of(vectors, *key, tailored.message, spellings);
    CHECK(verdicts == verdicts_of(*scalar, *key, tailored.message, spellings));
    for (std::size_t i = 0; i < spellings.size(); ++i)
      CHECK((verdicts[i] == Verdict::valid) == (i < 2 || spellings[i] == spellings[0]));
    CHECK(std::count(verdicts.begin() + 2, verdicts.begin() + 10, Verdict::malformed) == 8);
  }
  CHECK(tried > 250);
}

// Each result's pair of keys, which is empty unless it was solved.
std::vector<std::vector<u64>> key_pairs_from_seeds(Backend& on, Degree degree, u32 count, u32 candidates) {
  const std::unique_ptr<Executor> executor = on.key_maker(degree);
  const std::unique_ptr<Slot> slot = executor->open_slot({count, candidates * kKeySeedWords});
  const SlotMemory memory = slot->memory();
  SeededRandom random(count);
  for (u64& word : memory.payload) word = random.below(UINT64_MAX);
  slot->submit({.count = count, .payload_words = candidates * kKeySeedWords});
  slot->collect();
  const std::size_t words = memory.output.size() / count;
  std::vector<std::vector<u64>> pairs(count);
  for (u32 i = 0; i < count; ++i) {
    if (memory.results[i].outcome == AttemptResult::done)
      pairs[i].assign(&memory.output[i * words], &memory.output[i * words] + words);
  }
  return pairs;
}

}  // namespace

TEST_CASE("every vector unit makes the keys that the scalar lane makes from the same seeds") {
  if (cpu::usable_vector_units().empty()) MESSAGE("SKIPPED: this processor has no vector unit that we use");
  for (const Degree degree : kDegrees) {
    // Full groups and a part of one; a lone key after them; and too few candidates, of which some fit no
    // group.
    for (const auto& [count, candidates] : {std::pair{19U, 600U}, {9U, 400U}, {16U, 101U}}) {
      const auto expected = key_pairs_from_seeds(*make_scalar_backend(), degree, count, candidates);
      CHECK(std::ranges::count_if(expected, [](const auto& pair) { return !pair.empty(); }) > 1);
      for (const cpu::VectorUnit* unit : cpu::usable_vector_units())
        CHECK(key_pairs_from_seeds(*cpu::make_vector_backend(unit), degree, count, candidates) == expected);
    }
  }
}

TEST_CASE("every vector unit judges unusual and misspelt signatures as the scalar lane does") {
  if (cpu::usable_vector_units().empty()) MESSAGE("SKIPPED: this processor has no vector unit that we use");
  for (const cpu::VectorUnit* unit : cpu::usable_vector_units()) {
    INFO(unit->name);
    const std::unique_ptr<Backend> vectors = cpu::make_vector_backend(unit);
    check_spellings<9>(*vectors);
    check_spellings<10>(*vectors);
  }
}

}  // namespace falcongpu::test
