// The entries of a tree.
#pragma once

#include "core/jobs/filter.hpp"

namespace falcongpu {

// Walks root_prefix + name_prefix, and changes nothing there. `each` is the work that one file will bring.
void add_tree(const std::string& root_prefix, const std::string& name_prefix, const Filter& filter,
              const Workload& each, Listing& listing, Job& job);

}  // namespace falcongpu
