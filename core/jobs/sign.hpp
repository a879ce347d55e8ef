// Signing files. The job's report gets the results; an Error ends the run.
#pragma once

#include "core/jobs/selection.hpp"

namespace falcongpu {

struct SignRequest {
  Selection selection;
  std::string note;
  std::optional<HashKind> hash;
  std::optional<KeyMode> key_mode;
  bool force = false;
  bool pad = false;
  std::vector<std::string> key_files;  // to warn if they are among the files
};

void sign_files(const SignRequest& request, const SecretKeys& keys, Job& job);

}  // namespace falcongpu
