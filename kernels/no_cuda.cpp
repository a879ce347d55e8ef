// Stands in for the GPU back end in a build without CUDA.
#include "kernels/gpu_backend.hpp"

namespace falcongpu {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it
std::unique_ptr<Backend> make_gpu_backend(int /*device*/, u32 /*block_threads*/, StageListener /*on_stage*/) {
  throw Error(Code::no_cuda, "no GPU is usable: this falcongpu was built without CUDA");
}

void end_gpu_context(int /*device*/) {}

bool built_with_cuda() { return false; }

}  // namespace falcongpu
