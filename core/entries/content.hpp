// What was read of a file: its kind, its size and its digests.
#pragma once

#include <variant>

#include "core/base/merkle.hpp"
#include "core/entries/outcome.hpp"
#include "core/formats/hex_text.hpp"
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
  // Its only member, if that is a tree hash. Two digests of one file must come from one reading.
  [[nodiscard]] std::optional<HashKind> lone_tree() const {
    for (const HashKind kind : kHashKinds) {
      if (is_tree(kind) && bits_ == bit(kind)) return kind;
    }
    return std::nullopt;
  }

 private:
  static unsigned bit(HashKind kind) { return 1U << static_cast<unsigned>(kind); }
  unsigned bits_ = 0;
};

struct Content {
  Kind kind = Kind::file;
  std::optional<u64> size;
  std::array<std::optional<Digest>, kHashKinds.size()> digests;
  bool has_reserved_prefix = false;  // these two are known only where its bytes were wanted too
  HexText hex_text = HexText::none;

  // A file that is not there to read, taken at the list's word.
  static Content as_listed(const Listed& listed) {
    Content content;
    if (listed.digest) content.set(*listed.digest);
    if (listed.other_digest) content.set(*listed.other_digest);
    return content;
  }
  static Content of_bytes(std::string_view bytes, HashSet hashes = HashSet(HashKind::sha256));
  static Content of_link(std::string_view target);

  void set(const Digest& digest) { digests.at(static_cast<std::size_t>(digest.kind)) = digest; }
  // A link has the plain hash in place of a tree.
  [[nodiscard]] const std::optional<Digest>& digest(HashKind hash) const {
    return digests.at(static_cast<std::size_t>(kind == Kind::link ? plain_of(hash) : hash));
  }
  [[nodiscard]] bool is(Kind signed_kind, const Digest& signed_digest) const {
    return kind == signed_kind && digest(signed_digest.kind) == signed_digest;
  }
  // The same, or it has no digest of that kind to tell by, as where a list is taken at its word.
  [[nodiscard]] bool may_be(Kind signed_kind, const Digest& signed_digest) const {
    return kind == signed_kind && digest(signed_digest.kind).value_or(signed_digest) == signed_digest;
  }
  // A pending one that shows the size and that digest.
  [[nodiscard]] Outcome outcome(HashKind hash) const { return {.digest = digest(hash), .size = size}; }
};

// Computes any set of digests in one pass over a file's bytes.
class ContentHasher {
 public:
  void restart(HashSet hashes);
  void update(ByteView bytes);
  Content finish();

 private:
  using AnyHasher = std::variant<Hasher, MerkleTree>;

  template <class Action>
  void for_each(Action action);

  HashSet hashes_;
  u64 size_ = 0;
  std::array<std::optional<AnyHasher>, kHashKinds.size()> hashers_;  // made when first needed
};

}  // namespace falcongpu
