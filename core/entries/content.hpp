// What was read of a file: its kind, its size and its digests.
#pragma once

#include "core/entries/outcome.hpp"
#include "core/formats/line.hpp"
#include "core/lists/manifest.hpp"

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
  bool has_reserved_prefix = false;  // known only where its bytes were wanted too

  // A file that is not there to read, taken at the list's word.
  static Content as_listed(const Listed& listed) {
    Content content;
    if (listed.digest) content.set(*listed.digest);
    if (listed.other_digest) content.set(*listed.other_digest);
    return content;
  }
  static Content of_bytes(std::string_view bytes, Kind kind = Kind::file) {
    Content content{kind, bytes.size()};
    for (const HashKind hash : kHashKinds) content.set(digest_of(hash, bytes_of(bytes)));
    return content;
  }

  void set(const Digest& digest) { digests.at(static_cast<std::size_t>(digest.kind)) = digest; }
  [[nodiscard]] const std::optional<Digest>& digest(HashKind hash) const {
    return digests.at(static_cast<std::size_t>(hash));
  }
  [[nodiscard]] bool is(Kind signed_kind, const Digest& signed_digest) const {
    return kind == signed_kind && digest(signed_digest.kind) == signed_digest;
  }
  // A pending one that shows the size and that digest.
  [[nodiscard]] Outcome outcome(HashKind hash) const { return {.digest = digest(hash), .size = size}; }
};

}  // namespace falcongpu
