// Reading and hashing a job's files, in constant memory.
#pragma once

#include "core/base/context.hpp"
#include "core/entries/content.hpp"
#include "core/entries/entry.hpp"

namespace falcongpu {

// One thread's reader.
class ContentReader {
 public:
  // before_long_read lets the thread hand on its waiting work first.
  explicit ContentReader(
      Progress& progress, std::function<void()> before_long_read = [] {});

  // Also computes the digests that the file's list gives. Throws a FileError.
  Content read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also = {});
  std::optional<Content> read_if_small(const Entry& entry, HashKind hash);
  Opener& opener() { return opener_; }

 private:
  enum class Sizes : u8 { any, small };

  std::optional<Content> read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also,
                              Sizes sizes);

  Progress& progress_;
  std::function<void()> before_long_read_;
  std::array<Hasher, kHashKinds.size()> hashers_;
  std::vector<char> buffer_;
  Opener opener_;
};

// Those, and the ones that the entry's list gives.
HashSet with_listed_hashes(HashSet hashes, const Entry& entry);

}  // namespace falcongpu
