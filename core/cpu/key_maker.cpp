#include "core/batch/keygen_stages.hpp"
#include "core/cpu/workers.hpp"

namespace falcongpu::cpu {
namespace {

using namespace falcon;

template <int LogN>
class KeyMaker final : public Worker {
 public:
  void run(const Batch& batch, u32 first, u32 end) override {
    u32 solved = first;
    for (u32 candidate = 0; candidate < batch.params.payload_words / kKeySeedWords && solved < end;
         ++candidate) {
      ShakeReader random(seed_state(batch.payload + std::size_t{candidate} * kKeySeedWords));
      if (!screen(random)) continue;
      batch.results[solved].outcome = solve(batch.output + std::size_t{solved} * kKeyPairWords<LogN>);
      ++solved;
    }
  }

  SecretBytes from_seed(const u64* seed) {
    ShakeReader random(seed_state(seed));
    SecretVector<u64> pair(kKeyPairWords<LogN>);
    while (!screen(random) || solve(pair.data()) != AttemptResult::done) {
    }
    const auto* const first = reinterpret_cast<const u8*>(pair.data());
    return {first, first + Params<LogN>::kSecretBytes};
  }

 private:
  struct Scratch {
    std::array<Complex, kBasisValues<LogN>> values;
    std::array<i32, SolverLayout<LogN>::kLimbs> limbs;
    std::array<u16, 2 * Params<LogN>::kN> residues;
    std::array<i8, kBasisRows * Params<LogN>::kN> basis;
  };

  KeygenStages<LogN, i8*, i32*, Complex*, u16*> stages() {
    return {scratch_->basis.data(), scratch_->limbs.data(), scratch_->values.data(),
            scratch_->residues.data()};
  }
  __attribute__((noinline)) bool screen(ShakeReader& random) { return stages().screen(random); }
  __attribute__((noinline)) AttemptResult solve(u64* pair) { return stages().solve(pair); }

  Secret<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Worker> make_key_maker(Degree degree) {
  return with_degree(
      degree, []<int LogN>() -> std::unique_ptr<Worker> { return std::make_unique<KeyMaker<LogN>>(); });
}

SecretBytes secret_key_from_seed(Degree degree, const std::array<u64, kKeySeedWords>& seed) {
  return with_degree(degree, [&seed]<int LogN>() { return KeyMaker<LogN>().from_seed(seed.data()); });
}

}  // namespace falcongpu::cpu
