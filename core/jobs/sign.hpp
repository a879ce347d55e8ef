// Signing files. The job's report gets the results; an Error ends the run.
#pragma once

#include "core/jobs/job.hpp"
#include "core/jobs/signatory.hpp"

namespace falcongpu {

struct SignRequest : Scope, WriteOptions {
  std::optional<HashKind> hash;
  std::optional<KeyMode> key_mode;
  bool prune = false;
  bool add = false;                       // to the bundle, whose other names stay
  std::optional<Serial> min_serial;       // of the bundle that is built on
  std::vector<std::string> key_files;     // to warn if they are among the files
  std::vector<std::string> other_inputs;  // which the bundle must not replace either

  [[nodiscard]] HashKind hash_for(const PublicKey& key) const {
    return hash.value_or(key.algorithm().default_hash);
  }
  [[nodiscard]] HashKind hash_for(const PublicKey& key, const Entry& entry) const {
    return hash.value_or(entry.listed_hash_or(key.algorithm().default_hash));
  }
  // Whether its files can be hashed before the back end is there. A raw signature needs its nonce first.
  [[nodiscard]] bool reads_ahead() const { return !layout.is_raw() && !trust_digests; }
};

// Throws if its parts contradict each other. sign_files() asks this too.
void require_sense(const SignRequest& request);

void warn_if_readable_by_others(const std::string& key_path, Report& report);

void sign_files(const SignRequest& request, Signatory& signatory, Job& job);
inline void sign_files(const SignRequest& request, const SecretKeys& keys, Job& job) {
  sign_files(request, *own_keys(keys, request.key_mode), job);
}

}  // namespace falcongpu
