// Key generation. Screening packs the few good candidates together, so that the solver's warps are full.
#include "core/batch/keygen_stages.hpp"
#include "kernels/launch.cuh"

namespace falcongpu::gpu {
namespace {

using namespace falcon;

template <int LogN>
struct KeygenScratch {
  using Stages = KeygenStages<LogN, WarpArray<i8>, WarpArray<i32>, WarpArray<Complex>, WarpArray<u16>>;
  static constexpr int kN = Params<LogN>::kN;
  static constexpr int kLimbs = SolverLayout<LogN>::kLimbs;

  i8* candidates;
  i8* survivors;
  i32* limbs;
  Complex* values;
  u16* residues;
  u32* survivor_count;

  KeygenScratch(Carver& carver, std::size_t lanes)
      : candidates(carver.take<i8>(lanes * kBasisRows * kN)),
        survivors(carver.take<i8>(lanes * kBasisRows * kN)),
        limbs(carver.take<i32>(lanes * kLimbs)),
        values(carver.take<Complex>(lanes * kBasisValues<LogN>)),
        residues(carver.take<u16>(lanes * 2 * kN)),
        survivor_count(carver.take<u32>(1)) {}

  __device__ Stages stages(i8* bases) const {
    const u32 lane = lane_index();
    return {array_of_lane(bases, kBasisRows * kN, lane), array_of_lane(limbs, kLimbs, lane),
            array_of_lane(values, kBasisValues<LogN>, lane), array_of_lane(residues, 2 * kN, lane)};
  }
};

// One thread vouches for the seeds and forgets the last batch's survivors, which would give its keys again.
__global__ void begin_kernel(Stamps stamps, u32* survivor_count) {
  if (lane_index() != 0) return;
  *survivor_count = 0;
  stamps.echo();
}

// A thread owns one candidate at a time.
template <int LogN>
__global__ void __launch_bounds__(kLargestBlock)
    screen_kernel(Batch batch, KeygenScratch<LogN> scratch, u32 first) {
  const u32 candidate = first + lane_index();
  if (lane_index() >= batch.params.count || candidate >= batch.params.payload_words / kKeySeedWords) return;
  const auto stages = scratch.stages(scratch.candidates);
  ShakeReader random(seed_state(batch.payload + std::size_t{candidate} * kKeySeedWords));
  if (!stages.screen(random)) return;
  const u32 place = atomicAdd(scratch.survivor_count, 1);
  if (place >= batch.params.count) return;
  const auto survivor = array_of_lane(scratch.survivors, kBasisRows * Params<LogN>::kN, place);
  for (int j = 0; j < 2 * Params<LogN>::kN; ++j) survivor[j] = stages.basis[j];
}

// A thread owns one key.
template <int LogN>
__global__ void __launch_bounds__(kLargestBlock) solve_kernel(Batch batch, KeygenScratch<LogN> scratch) {
  const u32 lane = lane_index();
  if (lane >= batch.params.count || lane >= *scratch.survivor_count) return;
  batch.results[lane].outcome =
      scratch.stages(scratch.survivors).solve(batch.output + std::size_t{lane} * kKeyPairWords<LogN>);
}

template <int LogN>
class KeygenProgram final : public Program {
 public:
  u32 output_words() const override { return kKeyPairWords<LogN>; }
  Contents contents() const override { return Contents::secret; }
  u32 resident_threads(u32 block_threads) const override { return solver().resident_threads(block_threads); }
  u32 loads_under_way() const override { return 2; }
  std::size_t scratch_bytes(u32 lanes) const override { return bytes_for<KeygenScratch<LogN>>(lanes); }

  void launch(const Batch& batch, u8* memory, u32 lanes, const Launcher& launcher) const override {
    Carver carver(memory);
    const KeygenScratch<LogN> scratch(carver, lanes);
    kernel("begin", begin_kernel).start(1, {launcher.stream, kWarp}, batch.stamps, scratch.survivor_count);
    for (u32 first = 0; first < batch.params.payload_words / kKeySeedWords; first += batch.params.count)
      kernel("screen", screen_kernel<LogN>).start(batch.params.count, launcher, batch, scratch, first);
    solver().start(batch.params.count, launcher, batch, scratch);
  }

 private:
  static auto solver() { return kernel("solve", solve_kernel<LogN>); }
};

}  // namespace

std::unique_ptr<Program> make_keygen_program(Degree degree) {
  return with_degree(
      degree, []<int LogN>() -> std::unique_ptr<Program> { return std::make_unique<KeygenProgram<LogN>>(); });
}

}  // namespace falcongpu::gpu
