// Reading and hashing a job's files, in constant memory.
#pragma once

#include "core/formats/sidecar.hpp"
#include "core/jobs/job.hpp"

namespace falcongpu {

class HashSet {
 public:
  HashSet() = default;
  explicit HashSet(HashKind kind) { add(kind); }

  void add(HashKind kind) { bits_ |= bit(kind); }
  bool operator==(const HashSet&) const = default;
  [[nodiscard]] bool has(HashKind kind) const { return (bits_ & bit(kind)) != 0; }

 private:
  static unsigned bit(HashKind kind) { return 1U << static_cast<unsigned>(kind); }
  unsigned bits_ = 0;
};

struct Content {
  Kind kind = Kind::file;
  std::optional<u64> size;
  std::array<std::optional<Digest>, kHashKinds.size()> digests;

  void set(const Digest& digest) { digests.at(static_cast<std::size_t>(digest.kind)) = digest; }
  [[nodiscard]] const std::optional<Digest>& digest(HashKind hash) const {
    return digests.at(static_cast<std::size_t>(hash));
  }
  [[nodiscard]] bool is(Kind signed_kind, const Digest& signed_digest) const {
    return kind == signed_kind && digest(signed_digest.kind) == signed_digest;
  }
};

// A file that is not there to read, taken at the list's word.
Content content_as_listed(const Listed& listed);
Content content_of_bytes(std::string_view bytes);

// Notes the size and digest for the report.
void record(const Content& content, HashKind hash, FileItem& file);

// How the content differs from what the file's list says, if it does.
std::optional<Finding> compare_with_list(const Content& content, const FileItem& file);

// One thread's reader.
class ContentReader {
 public:
  // before_long_read lets the thread hand on its waiting work first.
  explicit ContentReader(
      Progress& progress, std::function<void()> before_long_read = [] {});

  // Also computes the digests that the file's list gives. Throws a FileError.
  Content read(const FileItem& file, HashSet hashes, const std::function<void(ByteView)>& also = {});
  std::optional<Content> read_if_small(const FileItem& file, HashKind hash);
  Opener& opener() { return opener_; }
  // As read_sidecar.
  std::optional<Sidecar> sidecar_of(const FileItem& file);

 private:
  enum class Sizes : u8 { any, small };

  std::optional<Content> read(const FileItem& file, HashSet hashes, const std::function<void(ByteView)>& also,
                              Sizes sizes);

  Progress& progress_;
  std::function<void()> before_long_read_;
  std::array<Hasher, kHashKinds.size()> hashers_;
  std::vector<char> buffer_;
  Opener opener_;
  std::string sidecar_path_;
};

// Uses a wait, such as for CUDA to start, to hash small files in order, until still_waiting() is false. A
// guess at `hash` that proves wrong costs a second read.
void read_ahead(Job& job, HashKind hash, const std::function<bool()>& still_waiting);

}  // namespace falcongpu
