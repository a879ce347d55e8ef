// Signing: a thread owns one signature, except in the stream kernel.
#include "core/base/error.hpp"
#include "core/pipeline/sign_stages.hpp"
#include "kernels/launch.cuh"

namespace falcongpu::gpu {
namespace {

using namespace falcon;

// Resident on a multiprocessor: 128 registers and 400 bytes of shared memory for each lane.
constexpr int kSamplerBlocks = 8;

template <int LogN>
struct SignScratch {
  using Stages = SignStages<LogN, WarpArray<Complex>, WarpArray<u16>>;
  static constexpr int kResidues = 2 * Params<LogN>::kN;

  Complex* values;
  u16* residues;
  AttemptState* states;
  u8* streams;

  SignScratch(Carver& carver, std::size_t lanes, KeyMode mode)
      : values(carver.take<Complex>(lanes * sign_scratch_values<LogN>(mode))),
        residues(carver.take<u16>(lanes * kResidues)),
        states(carver.take<AttemptState>(lanes)),
        streams(carver.take<u8>(lanes * kStreamBytes<LogN>)) {}

  __device__ u8* stream(u32 lane) const { return streams + std::size_t{lane} * kStreamBytes<LogN>; }

  __device__ Stages stages(const Batch& batch) const {
    const u32 lane = lane_index();
    return {batch,
            lane,
            {array_of_lane(values, sign_scratch_values<LogN>(batch.key_mode), lane),
             array_of_lane(residues, kResidues, lane), states + lane}};
  }
};

template <int LogN>
__global__ void __launch_bounds__(kBlockThreads) hash_kernel(Batch batch, SignScratch<LogN> scratch) {
  if (lane_index() < batch.order.count) scratch.stages(batch).hash();
}

// A thread owns one ChaCha20 block.
template <int LogN>
__global__ void __launch_bounds__(128) stream_kernel(Batch batch, SignScratch<LogN> scratch) {
  const u32 lane = lane_index() / kStreamBlocks<LogN>;
  if (lane >= batch.order.count) return;
  write_stream_block(scratch.states[lane].seed, lane_index() % kStreamBlocks<LogN>, scratch.stream(lane));
}

template <int LogN>
__global__ void __launch_bounds__(kBlockThreads) tree_kernel(Batch batch, SignScratch<LogN> scratch) {
  if (lane_index() < batch.order.count) scratch.stages(batch).build_tree();
}

template <int LogN, bool SharedTree>
__global__ void __launch_bounds__(kBlockThreads, kSamplerBlocks)
    sample_kernel(Batch batch, SignScratch<LogN> scratch) {
  __shared__ Complex blocks[kBlockSize * kBlockThreads];
  if (lane_index() >= batch.order.count) return;
  const auto stages = scratch.stages(batch);
  const Strided<Complex, kBlockThreads> block = {blocks + threadIdx.x};
  stages.transform_point();
  __shared__ alignas(16) u8 rings[kBlockThreads][RingReader::kBytes];
  const RingReader stream(scratch.stream(lane_index()), rings[threadIdx.x]);
  if constexpr (SharedTree) {
    stages.sample(stages.shared_tree(), stream, block);
  } else {
    stages.sample(stages.own_tree(), stream, block);
  }
  stages.encode();
}

template <int LogN>
__global__ void __launch_bounds__(kBlockThreads) check_kernel(Batch batch, SignScratch<LogN> scratch) {
  if (lane_index() >= batch.order.count) return;
  const auto stages = scratch.stages(batch);
  stages.hash_again();
  stages.check();
}

// A thread owns one key.
template <int LogN>
__global__ void __launch_bounds__(kBlockThreads)
    table_kernel(const u8* raw_keys, u32 count, KeyMode mode, u8* table, Complex* scratch, u32* sound_keys) {
  const u32 lane = lane_index();
  if (lane >= count) return;
  if (build_table_key<LogN>(reinterpret_cast<const RawKey<LogN>*>(raw_keys)[lane], mode,
                            table + lane * key_bytes<LogN>(mode),
                            array_of_lane(scratch, kKeyScratchValues<LogN>, lane))) {
    atomicAdd(sound_keys, 1);
  }
}

template <int LogN>
class SignProgram final : public Program {
 public:
  explicit SignProgram(KeyMode mode) : mode_(mode) {}

  u32 output_words() const override { return kSignatureSlotWords<LogN>; }
  Contents contents() const override { return Contents::secret; }
  u32 items_per_multiprocessor() const override { return 1024; }

  std::size_t scratch_bytes(u32 lanes) const override {
    Carver carver;
    SignScratch<LogN>(carver, lanes, mode_);
    return carver.used();
  }

  void launch(const Batch& batch, u8* memory, u32 lanes, const Stream& stream) const override {
    Carver carver(memory);
    const SignScratch<LogN> scratch(carver, lanes, mode_);
    const Grid grid = {batch.order.count};
    start(hash_kernel<LogN>, grid, stream, batch, scratch);
    start(stream_kernel<LogN>, {grid.threads * kStreamBlocks<LogN>, 128}, stream, batch, scratch);
    if (mode_ == KeyMode::tree) {
      start(sample_kernel<LogN, true>, grid, stream, batch, scratch);
    } else {
      start(tree_kernel<LogN>, grid, stream, batch, scratch);
      start(sample_kernel<LogN, false>, grid, stream, batch, scratch);
    }
    start(check_kernel<LogN>, grid, stream, batch, scratch);
  }

 private:
  KeyMode mode_;
};

template <int LogN>
void build_table(KeyMode mode, const u8* raw_keys, u32 count, u8* table, const Stream& stream) {
  constexpr u32 kKeysAtOnce = 8192;
  const std::size_t lanes = (std::min(count, kKeysAtOnce) + kWarp - 1) / kWarp * kWarp;
  const DeviceMemory scratch(lanes * kKeyScratchValues<LogN> * sizeof(Complex), Contents::secret, stream);
  const DeviceMemory counter(sizeof(u32), Contents::open, stream);
  stream.clear(counter.data(), sizeof(u32));
  for (u32 first = 0; first < count; first += kKeysAtOnce) {
    const u32 now = std::min(count - first, kKeysAtOnce);
    start(table_kernel<LogN>, {now}, stream, raw_keys + first * sizeof(RawKey<LogN>), now, mode,
          table + first * key_bytes<LogN>(mode), reinterpret_cast<Complex*>(scratch.data()),
          reinterpret_cast<u32*>(counter.data()));
  }
  u32 sound_keys = 0;
  stream.copy(&sound_keys, counter.data(), sizeof sound_keys);
  stream.mark();
  stream.wait_for_mark();
  if (sound_keys != count) throw Error("a secret key changed on its way to the GPU", "suspect the hardware");
}

}  // namespace

std::unique_ptr<Program> make_sign_program(Degree degree, KeyMode mode) {
  return with_degree(degree, [mode]<int LogN>() -> std::unique_ptr<Program> {
    return std::make_unique<SignProgram<LogN>>(mode);
  });
}

void build_signing_table(Degree degree, KeyMode mode, const u8* raw_keys, u32 count, u8* table,
                         const Stream& stream) {
  with_degree(degree, [&]<int LogN>() { build_table<LogN>(mode, raw_keys, count, table, stream); });
}

}  // namespace falcongpu::gpu
