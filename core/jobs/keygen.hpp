// Making keys into NAME.key and NAME.pub, in the same order. Neither is ever overwritten.
#pragma once

#include "core/jobs/job.hpp"
#include "core/keys/key_cipher.hpp"

namespace falcongpu {

struct KeygenRequest {
  std::string name;
  const Algorithm* algorithm = &kAlgorithms.front();
  u64 count = 1;

  [[nodiscard]] std::string secret_path() const { return name + ".key"; }
  [[nodiscard]] std::string public_path() const { return name + ".pub"; }
};

// These throw if a file exists or could not be written.
void require_free_key_path(const std::string& path);
void require_free_key_paths(const KeygenRequest& request);

// Encrypts every key if there is a cipher. Returns the first key's fingerprint.
Fingerprint make_key_files(const KeygenRequest& request, KeyCipher* cipher, Job& job);

}  // namespace falcongpu
