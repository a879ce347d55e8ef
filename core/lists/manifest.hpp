// Lists of files, recognised by their content. A list is read whole or refused whole.
#pragma once

#include <memory>
#include <optional>

#include "core/base/hash.hpp"

namespace falcongpu {

inline constexpr std::size_t kLargestManifest = std::size_t{512} << 20;  // decompressed too
inline constexpr u64 kLongestManifest = 10'000'000;  // lines, or entries of a JSON document

// What a list says about a file.
struct Listed {
  std::optional<Digest> digest;          // of two, the earlier in kHashKinds
  std::unique_ptr<Digest> other_digest;  // seldom there, and entries are many
  std::optional<u64> size;

  bool operator==(const Listed& other) const {
    return digest == other.digest && size == other.size &&
           (other_digest && other.other_digest ? *other_digest == *other.other_digest
                                               : !other_digest && !other.other_digest);
  }
  [[nodiscard]] std::unique_ptr<Listed> copy() const {
    return std::make_unique<Listed>(
        Listed{digest, other_digest ? std::make_unique<Digest>(*other_digest) : nullptr, size});
  }
};

struct ManifestEntry {
  std::string name;
  // As written, where `name` lost spaces at its ends or had \ turned into /. It is a second reading.
  std::unique_ptr<std::string> literal_name;
  std::unique_ptr<Listed> listed;
  u64 line;
};

enum class ListKind : u8 { json, debian_release, debian_packages, lines };

struct Manifest {
  ListKind kind;
  std::vector<ManifestEntry> entries;  // sorted by name, without repeats; maybe none
  std::string valid_until = {};        // a Release's, as written
};

}  // namespace falcongpu
