// A known answer, run on a GPU before it is trusted with a key or a verdict.
#pragma once

#include "core/batch/backend.hpp"

namespace falcongpu {

// Throws unless the back end makes the expected signature, accepts it, and rejects it for another message.
void run_self_test(Backend& backend, Degree degree);

}  // namespace falcongpu
