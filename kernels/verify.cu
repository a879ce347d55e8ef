// Verification: a thread owns one signature.
#include "core/batch/verify_stages.hpp"
#include "kernels/launch.cuh"

namespace falcongpu::gpu {
namespace {

template <int LogN>
struct VerifyScratch {
  static constexpr int kN = falcon::Params<LogN>::kN;

  u16* residues;
  u16* own_keys;

  VerifyScratch(Carver& carver, std::size_t lanes, bool keys_travel)
      : residues(carver.take<u16>(lanes * 2 * kN)),
        own_keys(carver.take<u16>(keys_travel ? lanes * kN : 0)) {}

  __device__ VerifyStages<LogN, WarpArray<u16>> stages(const Batch& batch) const {
    const u32 lane = lane_index();
    return {batch, lane, {array_of_lane(residues, 2 * kN, lane), own_keys + std::size_t{lane} * kN}};
  }
};

template <int LogN>
__global__ void __launch_bounds__(kLargestBlock) public_key_kernel(Batch batch, VerifyScratch<LogN> scratch) {
  if (lane_index() < batch.params.count) scratch.stages(batch).prepare_key();
}

template <int LogN>
__global__ void __launch_bounds__(kLargestBlock) verify_kernel(Batch batch, VerifyScratch<LogN> scratch) {
  if (lane_index() >= batch.params.count) return;
  if (lane_index() == 0) batch.stamps.echo();
  const auto stages = scratch.stages(batch);
  stages.hash();
  stages.check();
}

template <int LogN>
class VerifyProgram final : public Program {
 public:
  explicit VerifyProgram(bool keys_travel) : keys_travel_(keys_travel) {}

  u32 output_words() const override { return 0; }
  Contents contents() const override { return Contents::public_data; }
  u32 resident_threads(u32 block_threads) const override {
    return verifier().resident_threads(block_threads);
  }
  std::size_t scratch_bytes(u32 lanes) const override {
    return bytes_for<VerifyScratch<LogN>>(lanes, keys_travel_);
  }

  void launch(const Batch& batch, u8* memory, u32 lanes, const Launcher& launcher) const override {
    Carver carver(memory);
    const VerifyScratch<LogN> scratch(carver, lanes, keys_travel_);
    if (keys_travel_)
      kernel("public key", public_key_kernel<LogN>).start(batch.params.count, launcher, batch, scratch);
    verifier().start(batch.params.count, launcher, batch, scratch);
  }

 private:
  static auto verifier() { return kernel("verify", verify_kernel<LogN>); }

  bool keys_travel_;
};

}  // namespace

std::unique_ptr<Program> make_verify_program(Degree degree, bool keys_travel) {
  return with_degree(degree, [keys_travel]<int LogN>() -> std::unique_ptr<Program> {
    return std::make_unique<VerifyProgram<LogN>>(keys_travel);
  });
}

}  // namespace falcongpu::gpu
