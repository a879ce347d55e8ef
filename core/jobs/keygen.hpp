// Making keys into NAME.key and NAME.pub, in the same order. Neither is ever overwritten.
#pragma once

#include "core/batch/key_generator.hpp"
#include "core/jobs/job.hpp"
#include "core/keys/key_cipher.hpp"

namespace falcongpu {

struct KeygenRequest {
  std::string name;
  const Algorithm* algorithm = &kAlgorithms.front();
  u64 count = 1;
  std::vector<std::string> names = {};  // if there are any, `name` is a folder that gets a pair for each

  [[nodiscard]] std::string secret_path() const { return name + ".key"; }
  [[nodiscard]] std::string public_path() const { return name + ".pub"; }
};

// These throw if a file exists or could not be written.
void require_free_key_path(const std::string& path);
void require_free_key_paths(const KeygenRequest& request);

// Encrypts every key if there is a cipher. Returns the first key's fingerprint.
Fingerprint make_key_files(const KeygenRequest& request, KeyCipher* cipher, Job& job);

// One on each line. Throws an Error that gives the place and the cause.
std::vector<std::string> read_key_names(const std::string& path);
// Makes the folder, or throws if any of the files is there.
void require_free_folder_paths(const KeygenRequest& request);
// All the pairs, or none.
void make_named_key_files(const KeygenRequest& request, KeyCipher* cipher, Job& job);

// Hands the request's keys out in batches, from several threads.
void generate_for(const KeygenRequest& request, Job& job, const KeyGenerator::Callback& take);

// A new file. It throws if the name is taken.
void write_key_file(const std::string& path, const SecretBytes& text, mode_t mode);

}  // namespace falcongpu
