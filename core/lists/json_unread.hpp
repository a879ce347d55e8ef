// What a JSON list holds besides the entries and digests that are read. None of it may be dropped in silence.
#pragma once

#include "core/lists/json_document.hpp"

namespace falcongpu::manifest {

// Both refuse the list where more files, or a digest that is lacking, seem to lie in a member that is not
// read. Any other digest may be of something else, such as a build tool, and is only noted.
void survey_entry(const Json& entry, std::string_view path, bool lacks_digest, Builder& builder);
void survey_beside_files(const Json& top, bool files_lack_digests, Builder& builder);

}  // namespace falcongpu::manifest
