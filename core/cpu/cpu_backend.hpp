// The CPU back end.
#pragma once

#include "core/batch/backend.hpp"

namespace falcongpu {

// With the widest vectors that this processor has.
std::unique_ptr<Backend> make_cpu_backend();

// One item at a time, with no vector code.
std::unique_ptr<Backend> make_scalar_backend();

}  // namespace falcongpu
