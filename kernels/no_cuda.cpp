// Stands in for the GPU back end in a build without CUDA.
#include "core/base/error.hpp"
#include "core/pipeline/backend.hpp"

namespace falcongpu {

std::unique_ptr<Backend> make_gpu_backend(int /*device*/, const GpuTuning& /*tuning*/) {
  throw NoGpu("no GPU is usable: this falcongpu was built without CUDA",
              "use --backend cpu, or build again with the CUDA toolkit installed");
}

void ask_for_gpu_queues(u32 /*count*/) {}

bool built_with_cuda() { return false; }

}  // namespace falcongpu
