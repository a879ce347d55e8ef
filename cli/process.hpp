// The settings of the whole process. Core leaves them all to the program.
#pragma once

#include "core/engine/engine.hpp"

namespace falcongpu::cli {

// Before any thread starts.
void prepare_process();

// CUDA folds all streams into a few queues. This asks for the number that suits the pace, unless the
// environment already says. Call it before CUDA starts, while there is one thread.
void ask_for_gpu_queues(Pace pace);

}  // namespace falcongpu::cli
