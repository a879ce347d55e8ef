// The files that a list names.
#pragma once

#include "core/jobs/filter.hpp"

namespace falcongpu {

// Where a list's entries lie on disk, and what their names start with.
struct ListRoot {
  std::string prefix;
  std::string name_prefix = {};
};

ListRoot root_of_list(const std::string& list_path, ManifestKind kind,
                      const std::optional<std::string>& root);

// An entry for each reading of each name, sorted. It skips the list's own entries, and a Release's forms of
// an index that need not be there.
std::vector<FileItem> entries_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                                      const Filter& filter, Job& job);

// Sorts them, and keeps one of those that say the same.
void drop_repeats(std::vector<FileItem>& entries);

// A Debian index's name without the ending that its compression gave it.
std::string_view index_name(std::string_view name);

void add_manifest(const Filter& filter, Listing& listing, Job& job);

}  // namespace falcongpu
