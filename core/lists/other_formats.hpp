// What people give as a list, but is not read as one.
#pragma once

#include "core/lists/list_formats.hpp"

namespace falcongpu::manifest {

// Refuses each as what it is.
void refuse_other_formats(const ListSample& sample, const Builder& builder);

}  // namespace falcongpu::manifest
