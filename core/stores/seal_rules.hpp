// When one key's lines in a bundle count. See falcongpu(5), BUNDLES.
#pragma once

#include "core/stores/bundle_index.hpp"

namespace falcongpu {

// The first rule that they break, with its place; empty if there is none.
std::string broken_seal_rule(const KeyLines& lines, const std::string& origin);

}  // namespace falcongpu
