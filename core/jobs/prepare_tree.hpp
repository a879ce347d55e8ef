// What `sign` checks and clears away before it writes beside the files.
#pragma once

#include "core/jobs/sign.hpp"

namespace falcongpu {

// Throws if a signature would go into a folder that it would break.
void require_harmless_folders(Job& job);

// Fails each listed file whose signature a link would lead out of the root.
void keep_signatures_in_root(Job& job);

// Fails each file that a link to its folder brings in under a second name, since a sidecar binds only one.
void refuse_shared_sidecars(Job& job);

// Those that killed runs have left.
void remove_temporaries(const Layout& layout, const Listing& listing, Job& job);

// Sidecars whose files are gone are pruned, reported as missing or warned of, as the request says.
void deal_with_orphans(Entries orphans, const SignRequest& request, Job& job);

}  // namespace falcongpu
