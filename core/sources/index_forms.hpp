// The forms in which a Debian mirror may hold what its Release lists: compressed, and under by-hash.
#pragma once

#include "core/sources/filter.hpp"

namespace falcongpu {

// Those that are there, of the entries that are not excluded.
Entries by_hash_copies(const Entries& listed, const Filter& filter);

// One form is enough, and so is one of `copies`. Where there is none, the first stays, to be reported
// missing.
void excuse_absent_forms(Entries& listed, std::span<const Entry> copies, const Filter& filter);

bool can_be_decompressed(const Entry& form);

}  // namespace falcongpu
