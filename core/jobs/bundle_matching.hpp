// Holds a job's whole set of files against the lines of a bundle's trusted keys.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/jobs/verify.hpp"
#include "core/stores/bundle_index.hpp"

namespace falcongpu {

// Tries each key, reading no file twice for one hash. If none accepts, the nearest miss stays in the report.
void match_bundle(std::vector<const KeyLines*> candidates, const VerifyRequest& request, Listing listing,
                  Worklist& files, Job& job);

}  // namespace falcongpu
