// Choosing, from all that a signed list leads to, the few files that someone has fetched.
#pragma once

#include "core/sources/list_chain.hpp"

namespace falcongpu {

struct Downloads {
  Entries entries;  // with the indexes that were read on the way; sorted
  bool some_count;  // without one, the run would have checked nothing
};

// Each path is looked up by its place or else by its last component, and fails if it is not listed.
Downloads choose_named(ListChain chain, const std::vector<std::string>& paths, const Filter& filter,
                       Skips& skips, Warnings& warnings);

// An index is never excused, since what it lists would go unchecked.
Downloads choose_present(ListChain chain, const Filter& filter, Skips& skips, Warnings& warnings);

}  // namespace falcongpu
