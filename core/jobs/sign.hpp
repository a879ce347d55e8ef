// Signing files. The job's report gets the results; an Error ends the run.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

struct SignRequest : Scope, WriteOptions {
  std::string note;
  std::optional<HashKind> hash;
  std::optional<KeyMode> key_mode;
  bool prune = false;
  std::vector<std::string> key_files;     // to warn if they are among the files
  std::vector<std::string> other_inputs;  // which the bundle must not replace either

  [[nodiscard]] HashKind hash_for(const PublicKey& key) const {
    return hash.value_or(key.algorithm().default_hash);
  }
  [[nodiscard]] HashKind hash_for(const PublicKey& key, const Entry& entry) const {
    return hash.value_or(entry.listed_hash_or(key.algorithm().default_hash));
  }
  // Whether its files can be hashed before the back end is there. A raw signature needs its nonce first.
  [[nodiscard]] bool reads_ahead() const { return layout.beside != Beside::raw_signature && !trust_digests; }
};

void sign_files(const SignRequest& request, const SecretKeys& keys, Job& job);

}  // namespace falcongpu
