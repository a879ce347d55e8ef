// What a back end is told of a key, and says of an item. Zero is unchecked, so undone work never passes.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu {

// Users know the last as "raw".
enum class KeyMode : u8 { tree, balanced, per_item };

enum class Verdict : u8 { unchecked, valid, invalid, malformed };

// Of one attempt at a signature or a key.
enum class AttemptResult : u8 { unchecked, done, retry, fault };

}  // namespace falcongpu
