// What `sign` checks and clears away before it writes beside the files.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

// Throws if a signature would go into a folder that it would break.
void require_harmless_folders(Job& job);

// Fails each listed file whose signature a link would lead out of the root.
void keep_signatures_in_root(Job& job);

// Fails each file that a link to its folder brings in under a second name, since a sidecar binds only one.
void refuse_shared_sidecars(Job& job);

// Removes what killed runs left and, if asked, the orphans.
void clear_leftovers(const Layout& layout, bool prune, Listing& listing, Job& job);

}  // namespace falcongpu
