// The files that a manifest lists.
#pragma once

#include "core/jobs/selection.hpp"

namespace falcongpu {

// Where a list's entries lie on disk, and what their names start with.
struct ListRoot {
  std::string prefix;
  std::string name_prefix = {};
};

ListRoot root_of_list(const std::string& list_path, ManifestKind kind,
                      const std::optional<std::string>& root);

// Leaves out the list itself and its signature, whose listed digests cannot be right, and the forms of a
// Release's indexes that are absent while another form is there.
std::vector<FileItem> files_of_list(Manifest manifest, const std::string& list_path, const ListRoot& root,
                                    bool files_are_here, Report& report);

// A Debian index's name without the ending that its compression gave it.
std::string_view index_name(std::string_view name);

void add_manifest(const Selection& selection, const Filter& filter, Intent intent, Report& report);

}  // namespace falcongpu
