// When one key's lines in a bundle count. See falcongpu(5), BUNDLES.
#pragma once

#include "core/stores/bundle_index.hpp"

namespace falcongpu {

// Sets their fault to the first rule that they break, with its place.
void check_seal_rules(KeyLines& lines, const std::string& origin, unsigned threads);

}  // namespace falcongpu
