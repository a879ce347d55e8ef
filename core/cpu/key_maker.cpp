#include <utility>

#include "core/batch/keygen_stages.hpp"
#include "core/cpu/vector_unit.hpp"

namespace falcongpu::cpu {
namespace {

using namespace falcon;

template <int LogN>
class KeyMaker final : public Worker {
 public:
  // Without `routines`, it uses the scalar lane alone. Either way, the same seeds give the same keys.
  explicit KeyMaker(const KeyRoutines* routines = nullptr) : routines_(routines) {}

  void run(const Batch& batch, u32 first, u32 end) override {
    const u32 candidates = batch.params.payload_words / kKeySeedWords;
    const u32 lanes = routines_ != nullptr ? routines_->lanes : 1;
    waiting_.resize(lanes);
    u32 solved = first;
    u32 screened = 0;
    for (u32 candidate = 0; candidate < candidates && solved + screened < end; ++candidate) {
      const u64* const seed = batch.payload + std::size_t{candidate} * kKeySeedWords;
      const bool in_lanes = lanes > 1 && candidate < candidates - candidates % lanes;
      if (in_lanes && candidate % lanes == 0) draw_in_lanes(seed);
      const Stages stages = stages_for(screened);
      if (in_lanes ? screen_lane(stages, candidate % lanes) : screen_seed(stages, seed)) ++screened;
      if (screened == lanes) solved += solve_waiting(std::exchange(screened, 0), batch, solved);
    }
    solve_waiting(screened, batch, solved);
  }

  SecretBytes from_seed(const u64* seed) {
    waiting_.resize(1);
    ShakeReader random(seed_state(seed));
    SecretVector<u64> pair(kKeyPairWords<LogN>);
    while (!screen(stages_for(0), random) || solve(stages_for(0), pair.data()) != AttemptResult::done) {
    }
    const auto* const first = reinterpret_cast<const u8*>(pair.data());
    return {first, first + Params<LogN>::kSecretBytes};
  }

 private:
  static constexpr int kN = Params<LogN>::kN;
  using Stages = KeygenStages<LogN, i8*, i32*, Complex*, u16*>;

  struct Scratch {
    std::array<Complex, kBasisValues<LogN>> values;
    std::array<i32, SolverLayout<LogN>::kLimbs> limbs;
    std::array<u16, 2 * kN> residues;
  };

  Stages stages_for(u32 waiting) {
    return {waiting_[waiting].data(), scratch_->limbs.data(), scratch_->values.data(),
            scratch_->residues.data()};
  }
  __attribute__((noinline)) static bool screen(const Stages& stages, ShakeReader& random) {
    return stages.screen(random);
  }
  __attribute__((noinline)) static AttemptResult solve(const Stages& stages, u64* pair) {
    return stages.solve(pair);
  }

  static bool screen_seed(const Stages& stages, const u64* seed) {
    ShakeReader random(seed_state(seed));
    return screen(stages, random);
  }

  void draw_in_lanes(const u64* seeds) {
    drawn_.resize(std::size_t{kValuesDrawn<LogN>} * routines_->lanes);
    routines_->draw(seeds, drawn_.data());
  }

  // Past the values that were drawn come some that are too large, of either parity.
  __attribute__((noinline)) bool screen_lane(const Stages& stages, u32 lane) const {
    return stages.screen_values([values = drawn_.data() + lane, lanes = routines_->lanes, at = 0]() mutable {
      const i32 value = at < kValuesDrawn<LogN> ? values[at * lanes] : 128 + at % 2;
      ++at;
      return value;
    });
  }

  // Returns their number.
  u32 solve_waiting(u32 count, const Batch& batch, u32 first) {
    if (count > 1) solve_in_lanes(count);
    for (u32 lane = 0; lane < count; ++lane) {
      u64* const pair = batch.output + std::size_t{first + lane} * kKeyPairWords<LogN>;
      const auto solution = [&](int j) { return pairs_[j * routines_->lanes + lane]; };
      batch.results[first + lane].outcome =
          count > 1 ? stages_for(lane).finish(solution, pair) : solve(stages_for(lane), pair);
    }
    return count;
  }

  // A group that is not full repeats its last pair.
  void solve_in_lanes(u32 count) {
    const u32 lanes = routines_->lanes;
    pairs_.resize(std::size_t{2} * kN * lanes);
    for (u32 at = 0; at < pairs_.size(); ++at)
      pairs_[at] = i32{waiting_[std::min(at % lanes, count - 1)][at / lanes]};
    solver_scratch_.resize(routines_->scratch_bytes / sizeof(CacheLine) + 1);
    routines_->solve(pairs_.data(), solver_scratch_.data());
  }

  const KeyRoutines* routines_;
  Secret<Scratch> scratch_;
  SecretVector<std::array<i8, kBasisRows * kN>> waiting_;  // bases that have passed the screen
  SecretVector<i32> drawn_;
  SecretVector<i32> pairs_;
  SecretVector<CacheLine> solver_scratch_;
};

}  // namespace

std::unique_ptr<Worker> make_key_maker(Degree degree, const VectorUnit* unit) {
  return with_degree(degree, [&]<int LogN>() -> std::unique_ptr<Worker> {
    return std::make_unique<KeyMaker<LogN>>(unit != nullptr ? &unit->key_makers[degree] : nullptr);
  });
}

SecretBytes secret_key_from_seed(Degree degree, const std::array<u64, kKeySeedWords>& seed) {
  return with_degree(degree, [&seed]<int LogN>() { return KeyMaker<LogN>().from_seed(seed.data()); });
}

}  // namespace falcongpu::cpu
