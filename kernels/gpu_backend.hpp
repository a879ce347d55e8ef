// The GPU back end, as code without CUDA's headers sees it.
#pragma once

#include <functional>

#include "core/batch/backend.hpp"

namespace falcongpu {

inline constexpr u32 kLargestBlock = 512;  // which leaves each thread 128 registers

// Told how long each copy and kernel of each batch took.
using StageListener = std::function<void(std::string_view stage, double seconds)>;

// `block_threads` is a multiple of 32 up to kLargestBlock; 0 leaves it to the device's properties.
std::unique_ptr<Backend> make_gpu_backend(int device, u32 block_threads = 0, StageListener on_stage = {});

// Whether there was no GPU to try, as opposed to one that failed.
inline bool means_no_gpu(const Error& error) {
  return error.code() == Code::no_gpu || error.code() == Code::no_cuda ||
         error.code() == Code::unusable_driver;
}

// Ends this process's CUDA context on that device, as its exit would. Nothing may be using it.
void end_gpu_context(int device);

bool built_with_cuda();

}  // namespace falcongpu
