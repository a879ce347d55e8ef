// The parser of each format. See falcongpu(5), MANIFESTS.
#pragma once

#include "core/lists/builder.hpp"

namespace falcongpu::manifest {

Manifest parse_line_list(std::string_view text, Builder& builder);
Manifest parse_bagit(std::string_view text, Builder& builder);
Manifest parse_json_list(std::string_view text, Builder& builder);
Manifest parse_conda(std::string_view text, Builder& builder);
// An index or a manifest.
Manifest parse_oci(std::string_view text, Builder& builder);
bool looks_like_debian(std::string_view text);
Manifest parse_debian(std::string_view text, Builder& builder);

// These two decompress as they go.
Manifest parse_repomd(std::string_view content, Builder& builder);
Manifest parse_rpm_primary(std::string_view content, Builder& builder);

}  // namespace falcongpu::manifest
