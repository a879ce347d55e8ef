// The tree hashes of large files, on all of a job's threads and on a GPU once it has started.
#pragma once

#include "core/base/context.hpp"
#include "core/batch/leaf_queue.hpp"
#include "core/entries/content.hpp"
#include "core/entries/entry.hpp"

namespace falcongpu {

// From this size a file is worth sharing, starting early, or reading ahead of its hash.
inline constexpr u64 kLargeFile = u64{16} << 20;

struct SharedTree {
  const Entry& entry;
  HashKind hash;
  std::optional<Content> content = {};
  std::exception_ptr failure = {};  // a FileError, in place of the content
};

// Gives null until a GPU is ready, and while another thread is making it so.
using FindLeafHasher = std::function<LeafHasher*(HashKind)>;

// The threads take pieces of the files in order, so only a few are open at once.
void hash_together(std::span<SharedTree> trees, const Context& context, const FindLeafHasher& find_gpu = {});

}  // namespace falcongpu
