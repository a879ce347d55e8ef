// Where a signing thread keeps its arrays, in device memory and on chip.
#pragma once

#include "core/batch/sign_stages.hpp"
#include "kernels/launch.cuh"

namespace falcongpu::gpu {

template <int LogN>
struct SignScratch {
  static constexpr int kHalf = falcon::Params<LogN>::kHalf;
  static constexpr int kResidues = 2 * falcon::Params<LogN>::kN;
  static constexpr std::size_t kStreamBytes = falcon::kStreamBytes<LogN>;

  falcon::Complex* values;
  falcon::NarrowComplex* sampled;
  u16* residues;
  AttemptState* states;
  u8* streams;

  SignScratch(Carver& carver, std::size_t lanes, KeyMode mode)
      : values(carver.take<falcon::Complex>(lanes * sign_scratch_values<LogN>(mode))),
        sampled(carver.take<falcon::NarrowComplex>(lanes * kHalf)),
        residues(carver.take<u16>(lanes * kResidues)),
        states(carver.take<AttemptState>(lanes)),
        streams(carver.take<u8>(lanes * kStreamBytes)) {}

  __device__ u8* stream(u32 lane) const { return streams + lane * kStreamBytes; }

  __device__ SignStages<LogN, kWarp> stages(const Batch& batch) const {
    const u32 lane = lane_index();
    return {batch,
            lane,
            {array_of_lane(values, sign_scratch_values<LogN>(batch.key_mode), lane),
             array_of_lane(sampled, kHalf, lane), array_of_lane(residues, kResidues, lane), states + lane}};
  }
};

// A thread's share of the launch's shared memory. It is wiped, since the next block may be a stranger's.
class OnChip {
  struct ForWarp {
    std::array<falcon::Complex, falcon::kBlockSize * kWarp> blocks;
    std::array<std::array<falcon::Complex, falcon::RingReader::kBytes / sizeof(falcon::Complex)>, kWarp>
        rings;
  };

 public:
  static constexpr std::size_t kBytesPerThread = sizeof(ForWarp) / kWarp;

  __device__ OnChip() {}
  OnChip(const OnChip&) = delete;
  __device__ ~OnChip() {
    falcon::RingReader::catch_up();
    for (int i = 0; i < falcon::kBlockSize; ++i) block()[i] = {};
    for (falcon::Complex& piece : warp().rings[threadIdx.x % kWarp]) piece = {};
    asm volatile("" ::: "memory");
  }

  __device__ WarpArray<falcon::Complex> block() const { return {&warp().blocks[threadIdx.x % kWarp]}; }
  __device__ u8* ring() const { return reinterpret_cast<u8*>(&warp().rings[threadIdx.x % kWarp]); }

 private:
  static __device__ ForWarp& warp() {
    extern __shared__ falcon::Complex shared[];
    return reinterpret_cast<ForWarp*>(shared)[threadIdx.x / kWarp];
  }
};

}  // namespace falcongpu::gpu
