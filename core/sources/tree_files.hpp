// The entries of a tree.
#pragma once

#include "core/sources/filter.hpp"

namespace falcongpu {

// Walks root_prefix + name_prefix.
void add_tree(const std::string& root_prefix, const std::string& name_prefix, const Filter& filter,
              Listing& listing, const Context& context);

}  // namespace falcongpu
