// What a list may seem to cover, but does not.
#pragma once

#include "core/base/context.hpp"
#include "core/lists/manifest.hpp"

namespace falcongpu {

// `named` holds the files that were asked for, and is empty if all are checked.
using GapTeller = void(const Manifest& list, const std::string& path, std::span<const std::string> named,
                       Warnings& warnings);

GapTeller tell_of_payload;
GapTeller tell_of_other_repodata;
GapTeller tell_of_docker_manifest;
GapTeller tell_of_installer_images;

}  // namespace falcongpu
