// What the kernels share: which item a thread owns, and where its scratch lies.
#pragma once

#include "kernels/programs.hpp"

namespace falcongpu::gpu {

// Small blocks spread a small batch over many multiprocessors.
inline constexpr u32 kBlockThreads = 64;

template <class T>
using WarpArray = falcon::Strided<T, kWarp>;

__device__ inline u32 lane_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A lane's array of `length` elements, interleaved with those of the rest of its warp.
template <class T>
__device__ WarpArray<T> array_of_lane(T* all, int length, u32 lane) {
  return {all + std::size_t{lane / kWarp} * kWarp * length + lane % kWarp};
}

struct Grid {
  std::size_t threads;
  u32 block_threads = kBlockThreads;
  std::size_t shared_bytes = 0;
};

template <class... Arguments>
void start(void (*kernel)(Arguments...), Grid grid, const Stream& stream, Arguments... arguments) {
  const auto blocks = static_cast<u32>((grid.threads + grid.block_threads - 1) / grid.block_threads);
  kernel<<<blocks, grid.block_threads, grid.shared_bytes, stream.get()>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

}  // namespace falcongpu::gpu
