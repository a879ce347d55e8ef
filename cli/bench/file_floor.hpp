// The least that any program must do to sign or verify a tree: system calls and SHA, and no Falcon.
#pragma once

#include "core/base/hash.hpp"

namespace falcongpu {

struct FileFloor {
  std::vector<std::string> folders;  // prefixes; each holds small files and no folder
  HashKind hash;
  std::size_t line_bytes;
  unsigned threads;

  // Each lists, reads and hashes the files on all threads. A bundle is written or read after that.
  void sign_to_bundle(const std::string& bundle) const;
  void verify_from_bundle(const std::string& bundle) const;
  void sign_to_sidecars() const;
  void verify_from_sidecars() const;
};

void read_on_all_threads(const std::string& path, u64 bytes, unsigned threads);

}  // namespace falcongpu
