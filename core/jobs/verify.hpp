// Verifying files. The job's report gets the results; an Error ends the run.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

struct VerifyRequest : Scope {
  Policy policy;
  std::optional<Time> at = {};  // in place of the clock
  std::vector<std::string> revoked_files = {};
  std::optional<std::string> serial_file = {};
  bool ignore_missing = false;  // of what a signed list names
};

// Against sidecars, a bundle or raw signatures, as the layout says.
void verify_files(const VerifyRequest& request, const PublicKeys& keys, Job& job);

// Checks the list's own sidecar, and then the files that it leads to: those of the selection's paths, or all.
void verify_checksums(const std::string& list_path, const VerifyRequest& request, const PublicKeys& keys,
                      Job& job);

}  // namespace falcongpu
