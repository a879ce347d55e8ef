// The files of a tree, less the signatures and temporary files among them.
#pragma once

#include "core/jobs/selection.hpp"

namespace falcongpu {

struct TreeRules {
  const Selection& selection;
  const Filter& filter;
  Intent intent;
  Workload each;
};

// Walks root_prefix + name_prefix. When signing, it also removes abandoned temporary files, and orphans if
// asked.
void add_tree(const std::string& root_prefix, const std::string& name_prefix, const TreeRules& rules,
              Job& job);

}  // namespace falcongpu
