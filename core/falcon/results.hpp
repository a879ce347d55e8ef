// What became of one item. Zero means unchecked, so that work left undone never passes.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

enum class Verdict : u8 { unchecked, valid, invalid, malformed };

// Of one attempt at a signature or a key.
enum class Outcome : u8 { unchecked, done, retry, fault };

}  // namespace falcongpu::falcon
