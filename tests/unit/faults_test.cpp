// A back end that goes wrong must release nothing, and pass nothing.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/batch/checksums.hpp"
#include "core/batch/key_generator.hpp"
#include "core/batch/leaf_queue.hpp"
#include "core/cpu/vector_unit.hpp"
#include "core/cpu/workers.hpp"
#include "core/engine/self_test.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

enum class Copy : u8 { items, payload, results, output };
using Copies = std::vector<Copy>;
using StoredTree = falcon::TreeKey<9>;

// Spoils a batch on its way in or out.
struct Fault {
  std::function<void(BatchParams&)> before = [](BatchParams&) {};
  std::function<void(const SlotMemory&)> after = [](const SlotMemory&) {};
  std::optional<std::size_t> corrupted_word = {};  // of the first item's key
  Copies lost = {};                                // in a slot's second batch, leaving those of its first
  bool spares_signer = false;
  std::function<void(StoredTree&)> midway = {};  // on the CPU, from a batch's third item to its end
  const cpu::VectorUnit* unit = nullptr;         // for `midway`
};

// An array and its stamp.
std::array<std::span<u8>, 2> carried_by(Copy copy, const SlotMemory& memory) {
  const auto both = []<class T>(std::span<T> array, u64* stamp) {
    return std::array{std::span(reinterpret_cast<u8*>(array.data()), array.size_bytes()),
                      std::span(reinterpret_cast<u8*>(stamp), sizeof *stamp)};
  };
  if (copy == Copy::items) return both(memory.items, memory.stamps.items);
  if (copy == Copy::payload) return both(memory.payload, memory.stamps.payload);
  if (copy == Copy::results) return both(memory.results, memory.stamps.results);
  return both(memory.output, memory.stamps.output);
}

class MidwayWorker final : public cpu::Worker {
 public:
  explicit MidwayWorker(const Fault& fault)
      : fault_(fault),
        inner_(cpu::with_vectors(fault.unit, &cpu::VectorUnit::signers, Degree::falcon512,
                                 host::make_scalar_signer(Degree::falcon512, KeyMode::tree))) {}

  void run(const Batch& batch, u32 first, u32 end) override {
    const u32 middle = std::min(first + 2, end);
    inner_->run(batch, first, middle);
    const auto tree = std::make_unique<StoredTree>(*reinterpret_cast<const StoredTree*>(batch.keys));
    fault_.midway(*tree);
    Batch damaged = batch;
    damaged.keys = object_bytes(*tree).data();
    inner_->run(damaged, middle, end);
  }

 private:
  const Fault& fault_;
  std::unique_ptr<cpu::Worker> inner_;
};

class FaultySlot final : public Slot {
 public:
  FaultySlot(std::unique_ptr<Slot> inner, const Fault& fault) : inner_(std::move(inner)), fault_(fault) {}

  SlotMemory memory() override { return inner_->memory(); }
  void submit(const BatchParams& params) override {
    BatchParams altered = params;
    fault_.before(altered);
    if (fault_.corrupted_word) memory().payload[*fault_.corrupted_word] ^= 1;
    ++batches_;
    for (const Copy copy : fault_.lost) {
      if (batches_ == 2 && copy <= Copy::payload) swap_with_first_batch(copy);
    }
    inner_->submit(altered);
  }
  void collect() override {
    inner_->collect();
    for (const Copy copy : fault_.lost) {
      if (batches_ == 2) swap_with_first_batch(copy);
      if (batches_ != 1) continue;
      for (const std::span<u8> part : carried_by(copy, memory()))
        first_batch_[copy].insert(first_batch_[copy].end(), part.begin(), part.end());
    }
    fault_.after(memory());
  }

 private:
  void swap_with_first_batch(Copy copy) {
    auto earlier = first_batch_[copy].begin();
    for (const std::span<u8> part : carried_by(copy, memory()))
      earlier = std::swap_ranges(part.begin(), part.end(), earlier);
  }

  std::unique_ptr<Slot> inner_;
  const Fault& fault_;
  int batches_ = 0;
  std::map<Copy, Bytes> first_batch_;
};

class FaultyExecutor final : public Executor {
 public:
  FaultyExecutor(std::unique_ptr<Executor> inner, const Fault& fault)
      : inner_(std::move(inner)), fault_(fault) {}

  [[nodiscard]] u32 batch_size(u32 slots, u32 wanted) const override {
    return inner_->batch_size(slots, wanted);
  }
  std::unique_ptr<Slot> open_slot(SlotShape shape) override {
    return std::make_unique<FaultySlot>(inner_->open_slot(shape), fault_);
  }

 private:
  std::unique_ptr<Executor> inner_;
  const Fault& fault_;
};

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(Fault fault, std::size_t memory = std::size_t{1} << 30)
      : fault_(std::move(fault)), memory_(memory) {}

  [[nodiscard]] std::string_view name() const override { return "faulty"; }
  [[nodiscard]] std::string hardware() const override { return {}; }
  [[nodiscard]] u32 slots_per_thread(unsigned /*threads*/) const override { return 2; }
  [[nodiscard]] std::size_t memory_for_keys() const override { return memory_; }
  std::unique_ptr<Executor> signer(Degree degree, std::span<const SecretKey* const> keys,
                                   KeyMode mode) override {
    if (fault_.spares_signer) return backend().signer(degree, keys, mode);
    if (fault_.midway) {
      return host::make_executor({1, kSignatureSlotWords<9>,
                                  [this] { return std::make_unique<MidwayWorker>(fault_); },
                                  host::build_signing_table(degree, keys, mode)});
    }
    return std::make_unique<FaultyExecutor>(backend().signer(degree, keys, mode), fault_);
  }
  std::unique_ptr<Executor> verifier(Degree degree, std::span<const PublicKey* const> keys) override {
    return std::make_unique<FaultyExecutor>(backend().verifier(degree, keys), fault_);
  }
  std::unique_ptr<Executor> key_maker(Degree degree) override {
    return std::make_unique<FaultyExecutor>(backend().key_maker(degree), fault_);
  }
  std::unique_ptr<Executor> leaf_hasher(HashKind hash) override {
    return std::make_unique<FaultyExecutor>(backend().leaf_hasher(hash), fault_);
  }

 private:
  Fault fault_;
  std::size_t memory_;
};

// Signs one batch, which must throw, and returns how many signatures came out all the same.
int released_despite(Fault fault, SignTuning tuning = {}) {
  FaultyBackend faulty(std::move(fault));
  const SecretKeys keys = test_keys(Degree::falcon512, 1);
  Signer signer(faulty, keys, {1, 8}, KeyMode::per_item);
  int released = 0;
  SignQueue queue(
      signer, [&released](Ticket, ByteView) { ++released; }, std::move(tuning));
  for (Ticket i = 0; i < 8; ++i) queue.add(0, object_bytes(i), i);
  CHECK_THROWS_AS(queue.flush(), Error);
  return released;
}

Fault spoiling(std::function<void(const SlotMemory&)> after) { return {.after = std::move(after)}; }

constexpr const char* kLost = "part of a batch was lost on its way to or from the back end";

void stuck_generator(std::span<u8> out) { std::ranges::fill(out, 0); }

// Why signing one batch stopped. The stuck generator's lot falls on the first item, which the fault spares.
std::string alarm_for(std::function<void(StoredTree&)> midway, const cpu::VectorUnit* unit) {
  constexpr u32 kItems = 256;
  FaultyBackend faulty({.midway = std::move(midway), .unit = unit});
  const SecretKeys keys = test_keys(Degree::falcon512, 1);
  Signer signer(faulty, keys, {1, kItems}, KeyMode::tree);
  u32 released = 0;
  SignQueue queue(signer, [&released](Ticket, ByteView) { ++released; }, {stuck_generator});
  try {
    for (Ticket i = 0; i < kItems; ++i) queue.add(0, object_bytes(i), i);
    queue.flush();
  } catch (const Error& error) {
    CHECK(released == 0);
    return error.what();
  }
  CHECK(released == kItems);
  return "none";
}

// As a fault in the arithmetic would, it leaves the checksum right.
std::function<void(StoredTree&)> widening(double factor) {
  return [factor](StoredTree& key) {
    const auto widened = [factor](double inverse) {
      constexpr double kNarrowest = falcon::Params<9>::kSigmaMin + 1e-9;  // the sampler needs ccs < 1
      return std::clamp(inverse / factor, 1 / falcon::kSigmaMax, 1 / kNarrowest);
    };
    falcon::Complex* const leaves = falcon::ExpandedKey<9, falcon::Complex*>{key.expanded.data()}.leaves();
    for (falcon::Complex& pair : std::span(leaves, falcon::Params<9>::kHalf))
      pair = {widened(pair.re), widened(pair.im)};
    key.checksum = checksum_of(key);
  };
}

// Each item is tried until it is signed, as --raw does.
std::vector<Bytes> sign_streamed(Signer& signer, ByteView message, u32 copies, SignTuning tuning) {
  std::vector<Bytes> signatures;
  const auto keep = [&](Ticket, ByteView made) {
    if (!made.empty()) signatures.emplace_back(made.begin(), made.end());
  };
  SignQueue queue(signer, keep, std::move(tuning));
  for (int round = 0; round < kMostAttempts; ++round) {
    for (std::size_t left = copies - signatures.size(); left != 0; --left) {
      HashedMessage hashed = {queue.new_nonce(0), {}, {}};
      falcon::ShakeAbsorber absorber;
      absorber.absorb(object_bytes(hashed.start.nonce).data(), falcon::kNonceBytes);
      absorber.absorb(message.data(), message.size());
      hashed.for_signing = hashed.for_checking = absorber.finish();
      queue.add_hashed(0, hashed, 0);
    }
    queue.flush();
  }
  return signatures;
}

}  // namespace

TEST_CASE("a tree damaged in mid-batch releases nothing") {
  const auto last_bit_of_a_leaf = [](StoredTree& key) {
    key.expanded.back().re = std::nextafter(key.expanded.back().re, 0.0);
  };
  std::vector<const cpu::VectorUnit*> units = cpu::usable_vector_units();
  units.push_back(nullptr);
  for (const cpu::VectorUnit* unit : units) {
    CHECK(alarm_for(last_bit_of_a_leaf, unit) ==
          "signing stopped: a new signature, or the key that made it, failed its check");
  }
}

TEST_CASE("a batch with too many retries, or a mean norm too high or too low, releases nothing") {
  const auto& units = cpu::usable_vector_units();
  const cpu::VectorUnit* const unit = units.empty() ? nullptr : units.back();
  CHECK(alarm_for(widening(1), unit) == "none");
  for (const double factor : {0.98, 1.02}) {
    CHECK(alarm_for(widening(factor), unit) ==
          "signing stopped: the mean norm of the new signatures is too far out for chance");
  }
  const auto without_a_level = [](StoredTree& key) {
    using Expanded = falcon::ExpandedKey<9, falcon::Complex*>;
    std::fill_n(Expanded{key.expanded.data()}.level(7), Expanded::kRow, falcon::Complex{});
    key.checksum = checksum_of(key);
  };
  CHECK(alarm_for(without_a_level, unit).ends_with(" of 256 attempts were rejected, too many for chance"));
}

TEST_SUITE("backend") {
  TEST_CASE("leaves from a lost copy or a faulty back end are never given out") {
    const auto hash_pieces = [](Fault fault) {
      FaultyBackend faulty(std::move(fault));
      LeafHasher hasher(faulty, HashKind::fsverity_sha256, 1);
      const std::unique_ptr<LeafQueue> queue = LeafQueue::try_open(hasher);
      queue->add(
          kTreePiece, [](std::span<u8> piece) { std::ranges::fill(piece, 7); },
          [](ByteView) { FAIL("given out"); });
      queue->flush();
    };
    // The known answer was this slot's first batch.
    for (const Copy copy : {Copy::payload, Copy::results, Copy::output})
      CHECK_THROWS_WITH(hash_pieces({.lost = {copy}}), kLost);
    CHECK_THROWS_WITH(hash_pieces(spoiling([](const SlotMemory& memory) { memory.output.back() ^= 1; })),
                      doctest::Contains("back end"));
    int batches = 0;
    const auto from_second = [&batches](const SlotMemory& memory) {
      if (++batches > 1) std::ranges::fill(memory.output, 0);
    };
    CHECK_THROWS_WITH(hash_pieces(spoiling(from_second)), doctest::Contains("disagree"));
  }

  TEST_CASE("after a lost copy, forgeries do not get the verdicts that their slot held before") {
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    const PublicKeys public_keys = public_halves(keys);
    Signer signer(backend(), keys, {1, 1});
    const Bytes signature = sign_all(signer, 1, {Bytes{1}}, {SeededRandom(1)}).front();
    for (const Copies& lost :
         {Copies{Copy::items, Copy::payload}, {Copy::items}, {Copy::payload}, {Copy::results}}) {
      FaultyBackend faulty({.lost = lost});
      Verifier verifier(faulty, public_keys, {1, 8});
      int valid = 0;
      VerifyQueue queue(verifier,
                        [&](Ticket, Verdict verdict) { valid += verdict == Verdict::valid ? 1 : 0; });
      const auto verify_batch = [&](u8 message) {
        for (Ticket i = 0; i < 8; ++i) queue.add(0, Bytes{message}, signature, i);
        queue.flush();
      };
      verify_batch(1);
      CHECK_THROWS_WITH_AS(verify_batch(2), kLost, Error);
      CHECK(valid == 8);
    }
  }

  TEST_CASE("after a lost copy, neither the signatures nor the retries that a slot held before come out") {
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    for (const u32 length_limit : {0, 100}) {  // nothing meets the second
      for (const Copies& lost : {Copies{Copy::items, Copy::payload},
                                 {Copy::items},
                                 {Copy::payload},
                                 {Copy::results},
                                 {Copy::output}}) {
        FaultyBackend faulty({.lost = lost});
        Signer signer(faulty, keys, {1, 4}, KeyMode::tree);
        int answered = 0;
        SignQueue queue(signer, [&answered](Ticket, ByteView) { ++answered; },
                        {SeededRandom(1), length_limit});
        const auto sign_batch = [&](u64 batch) {
          for (Ticket i = 0; i < 4; ++i) queue.add_known(0, {{batch, i}, {batch, i}}, {}, i);
          queue.flush();
        };
        sign_batch(1);
        CHECK_THROWS_WITH_AS(sign_batch(2), kLost, Error);
        CHECK(answered == 4);
      }
    }
  }

  TEST_CASE("after a lost copy, no key is made twice") {
    for (const Copies& lost : {Copies{Copy::items, Copy::payload}, {Copy::payload}, {Copy::output}}) {
      FaultyBackend faulty({.lost = lost, .spares_signer = true});
      int batches = 0;
      KeyGenerator generator(faulty, Degree::falcon512, {1, 4, 1});
      CHECK_THROWS_WITH_AS(generator.generate(8, [&batches](std::vector<SecretKey>&&) { ++batches; }), kLost,
                           Error);
      CHECK(batches == 1);
    }
  }

  TEST_CASE("with the system's randomness stuck, a point has one signature on every path, and retries end") {
    constexpr u32 kEach = 12;
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    const Bytes message = {1, 2, 3};
    const SignTuning stuck = {stuck_generator, 655};  // about half of all attempts are longer
    std::set<Bytes> signatures;
    std::set<Bytes> nonces;
    for (const auto& [batch, mode] :
         {std::pair{1U, KeyMode::per_item}, {5U, KeyMode::balanced}, {kEach, KeyMode::tree}}) {
      Signer signer(backend(), keys, {1, batch}, mode);
      for (const std::vector<Bytes>& run : {sign_streamed(signer, message, kEach, stuck),
                                            sign_all(signer, 1, std::vector(kEach, message), stuck)}) {
        REQUIRE(run.size() == kEach);
        for (const Bytes& signature : run) {
          signatures.insert(signature);
          nonces.emplace(signature.begin() + 1, signature.begin() + falcon::kBodyOffset);
        }
      }
    }
    CHECK(signatures.size() == nonces.size());
    CHECK(nonces.size() < 3 * kEach);  // so points did come again
  }

  TEST_CASE("one unchecked or faulty item holds back its whole batch") {
    for (const AttemptResult outcome : {AttemptResult::unchecked, AttemptResult::fault}) {
      CHECK(released_despite(
                spoiling([outcome](const SlotMemory& memory) { memory.results[7].outcome = outcome; })) == 0);
    }
  }

  TEST_CASE("a signature or a message that changes after the check releases nothing") {
    constexpr std::size_t kSlotWords = kSignatureSlotWords<9>;
    for (const std::size_t word : {0, 1, 6, 80}) {
      CHECK(released_despite(spoiling([word](const SlotMemory& memory) {
              memory.output[5 * kSlotWords + word] ^= u64{1} << 60;
            })) == 0);
    }
    CHECK(released_despite(spoiling([](const SlotMemory& memory) { --memory.results[5].size; })) == 0);
    CHECK(released_despite(spoiling(
              [](const SlotMemory& memory) { memory.payload[memory.items[6].first_word - 1] ^= 1; })) == 0);
  }

  TEST_CASE("joined back ends each get batches, and every item keeps its ticket") {
    std::array<int, 3> batches{};
    std::vector<std::unique_ptr<Backend>> members;
    members.reserve(batches.size());
    for (int& count : batches)
      members.push_back(std::make_unique<FaultyBackend>(Fault{[&count](BatchParams&) { ++count; }}));
    const std::unique_ptr<Backend> joined = join_backends(std::move(members));
    const SecretKeys keys = test_keys(Degree::falcon512, 1);
    std::vector<Bytes> messages(96);
    for (std::size_t i = 0; i < messages.size(); ++i) messages[i].resize(i);
    Signer signer(*joined, keys, {1, 8});
    const std::vector<Bytes> signatures = sign_all(signer, 1, messages);
    CHECK(batches == std::array{4, 4, 4});
    for (std::size_t i = 0; i < messages.size(); ++i)
      CHECK(verify_with_key(*make_scalar_backend(), keys[0].public_key().encoded(), messages[i],
                            signatures[i]) == Verdict::valid);
  }

  TEST_CASE("a key corrupted on its way to the back end releases nothing") {
    for (const std::size_t in_h_f_g_big_f_big_g : {10, 140, 200, 270, 330})
      CHECK(released_despite({.corrupted_word = in_h_f_g_big_f_big_g}) == 0);
  }

  TEST_CASE("valid signatures that the scalar lane would not have made release nothing") {
    CHECK(released_despite({.before = [](BatchParams& params) { params.fresh[0] ^= 1; }}) == 0);
  }

  TEST_CASE("a device or randomness failure releases nothing") {
    CHECK(released_despite(spoiling([](const SlotMemory&) { throw Error(Code::none, "device"); })) == 0);
    CHECK(released_despite({}, {[](std::span<u8>) { throw Error(Code::none, "randomness"); }}) == 0);
  }

  TEST_CASE("a verdict left undone is an error, and a verifier that accepts all fails the self-test") {
    FaultyBackend lazy(spoiling([](const SlotMemory& memory) { memory.results[0] = {}; }));
    CHECK_THROWS_AS(
        verify_with_key(lazy, test_keys(Degree::falcon512, 1)[0].public_key().encoded(), {}, Bytes(600)),
        Error);
    FaultyBackend credulous(
        spoiling([](const SlotMemory& memory) { memory.results[1].verdict = Verdict::valid; }));
    CHECK_THROWS_AS(run_self_test(credulous, Degree::falcon512), Error);
  }

  TEST_CASE("with the system's randomness stuck, nonces still differ by item and by key") {
    const SecretKeys keys = test_keys(Degree::falcon512, 2);
    Signer signer(backend(), keys, {1, 4});
    const SignTuning stuck = {stuck_generator};
    const std::vector<Bytes> same_key = sign_all(signer, 1, {{}, {}}, stuck);
    const std::vector<Bytes> two_keys = sign_all(signer, 2, {{}, {}}, stuck);
    const auto nonce = [](const Bytes& signature) {
      return to_hex(ByteView(signature).subspan(1, falcon::kNonceBytes));
    };
    CHECK(nonce(same_key[0]) == nonce(two_keys[0]));
    CHECK(nonce(same_key[0]) != nonce(same_key[1]));
    CHECK(nonce(same_key[1]) != nonce(two_keys[1]));
  }

  TEST_CASE("the key mode follows the signatures per key and the memory free") {
    const SecretKeys keys = test_keys(Degree::falcon512, 3);
    const auto chosen = [&keys](std::size_t memory, u64 items) {
      FaultyBackend limited({}, memory);
      return Signer(limited, keys, {1, 1, 1, items}).mode();
    };
    CHECK(chosen(200'000, 100) == KeyMode::tree);
    CHECK(chosen(100'000, 100) == KeyMode::balanced);
    CHECK(chosen(10'000, 100) == KeyMode::per_item);
    CHECK(chosen(200'000, 3) == KeyMode::per_item);
  }
}

}  // namespace falcongpu::test
