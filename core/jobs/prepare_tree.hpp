// What `sign` checks and clears away before it writes beside the files.
#pragma once

#include "core/jobs/selection.hpp"

namespace falcongpu {

// Throws if a signature would go into a folder that it would break.
void require_harmless_folders(const Selection& selection, Job& job);

// Fails each listed file whose signature a link would lead out of the root.
void keep_signatures_in_root(Job& job);

// Removes what killed runs left and, if asked, the orphans.
void clear_leftovers(const Selection& selection, Listing& listing, Job& job);

}  // namespace falcongpu
