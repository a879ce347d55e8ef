// The files that a list names.
#pragma once

#include "core/lists/list_formats.hpp"
#include "core/sources/filter.hpp"

namespace falcongpu {

std::string read_manifest_bytes(const std::string& path);

// An entry for each reading of each name, sorted. It skips the list's own entries.
Entries entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                        const Filter& filter, Skips& skips, const Context& context);

// Sorts them, and keeps one of those that say the same.
void drop_repeats(Entries& entries);

// why_skip(entry) gives nothing for those that stay. It sees them all still in place.
void skip_where(Entries& entries, Skips& skips,
                const std::function<std::optional<Skip>(const Entry&)>& why_skip);

// For a list of bare paths.
void set_folders_aside(Entries& entries, const Filter& filter, Listing& listing);

}  // namespace falcongpu
