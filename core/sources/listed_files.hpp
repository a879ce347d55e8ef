// The files that a list names.
#pragma once

#include "core/lists/list_formats.hpp"
#include "core/sources/filter.hpp"

namespace falcongpu {

std::string read_manifest_bytes(const std::string& path);

// An entry for each reading of each name, sorted. It skips the list's own entries, and those forms of an
// index that need not be there.
Entries entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                        const Filter& filter, Skips& skips, const Context& context);

// Sorts them, and keeps one of those that say the same.
void drop_repeats(Entries& entries);

void add_manifest(const Filter& filter, Listing& listing, const Context& context);

}  // namespace falcongpu
