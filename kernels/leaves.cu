// The leaves of a tree hash: a thread owns one block of the file.
#include "core/batch/leaf_stage.hpp"
#include "kernels/launch.cuh"

namespace falcongpu::gpu {
namespace {

template <class Word>
__global__ void __launch_bounds__(kLargestBlock) leaf_kernel(Batch batch) {
  if (lane_index() >= batch.params.count) return;
  if (lane_index() == 0) batch.stamps.echo();
  hash_leaf<Word>(batch, lane_index());
}

template <class Word>
class LeafProgram final : public Program {
 public:
  u32 output_words() const override { return Sha2<Word>::kDigestWords; }
  Contents contents() const override { return Contents::public_data; }
  u32 resident_threads(u32 block_threads) const override { return hasher().resident_threads(block_threads); }
  std::size_t scratch_bytes(u32 /*lanes*/) const override { return 0; }

  // A batch is only 16 warps, and comes back soonest if each has a multiprocessor to itself.
  void launch(const Batch& batch, u8* /*scratch*/, u32 /*lanes*/, const Launcher& launcher) const override {
    hasher().start(batch.params.count, {launcher.stream, kWarp, launcher.timer}, batch);
  }

 private:
  static auto hasher() { return kernel("leaves", leaf_kernel<Word>); }
};

}  // namespace

std::unique_ptr<Program> make_leaf_program(HashKind hash) {
  if (hash == HashKind::sha256) return std::make_unique<LeafProgram<u32>>();
  return std::make_unique<LeafProgram<u64>>();
}

}  // namespace falcongpu::gpu
