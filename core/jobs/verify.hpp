// Verifying files. The job's report gets the results; an Error ends the run.
#pragma once

#include "core/jobs/findings.hpp"
#include "core/jobs/selection.hpp"

namespace falcongpu {

struct VerifyRequest {
  Selection selection;
  Expectations expected;
};

// Against sidecars, a bundle or raw signatures, as the selection's layout says.
void verify_files(const VerifyRequest& request, const PublicKeys& keys, Job& job);

// Checks the list's own sidecar, and then every file that it lists, from a Debian Release down to the pool.
void verify_checksums(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                      Job& job);

// The steps that those are made of. `known` stands in for reading the file, where there is just one.
void verify_sidecars(const Expectations& expected, const PublicKeys& keys, Job& job,
                     const Content* known = nullptr);
void verify_bundle(const VerifyRequest& request, const PublicKeys& keys, Job& job);

}  // namespace falcongpu
