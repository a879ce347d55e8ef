// Reading and hashing a job's files, in constant memory.
#pragma once

#include "core/entries/shared_trees.hpp"

namespace falcongpu {

// One thread's reader.
class ContentReader {
 public:
  // before_long_read lets the thread hand on its waiting work first.
  explicit ContentReader(
      Context context, std::function<void()> before_long_read = [] {});
  ContentReader(const ContentReader&) = delete;
  ContentReader& operator=(const ContentReader&) = delete;
  ~ContentReader() { context_.progress.advance_bytes(untold_bytes_); }

  // Also computes the digests that the file's list gives. Throws a FileError.
  Content read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also = {});
  // Gives nothing for a large file, or for one that it leaves to `lanes`, if any, with that ticket.
  std::optional<Content> read_if_small(const Entry& entry, HashKind hash, LaneHasher* lanes = nullptr,
                                       u64 ticket = 0);
  Opener& opener() { return opener_; }

 private:
  Content read_open(const Entry& entry, const InputFile& input, HashSet hashes,
                    const std::function<void(ByteView)>& also);
  void count(std::size_t bytes);
  Content read_together(const Entry& entry, HashKind tree) const;
  void stream_large(const InputFile& input, const std::function<void(ByteView)>& consume);

  Context context_;
  std::function<void()> before_long_read_;
  ContentHasher hasher_;
  Bytes buffer_;
  Opener opener_;
  u64 untold_bytes_ = 0;  // or threads fight to count
};

// Those, and the ones that the entry's list gives.
HashSet with_listed_hashes(HashSet hashes, const Entry& entry);

}  // namespace falcongpu
