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
  // For a file that is a list itself: a name that it shares with its other forms. It is not compared.
  std::unique_ptr<std::string> index = {};

  bool operator==(const Listed& other) const {
    return digest == other.digest && size == other.size &&
           (other_digest && other.other_digest ? *other_digest == *other.other_digest
                                               : !other_digest && !other.other_digest);
  }
  [[nodiscard]] std::unique_ptr<Listed> copy() const {
    return std::make_unique<Listed>(Listed{digest,
                                           other_digest ? std::make_unique<Digest>(*other_digest) : nullptr,
                                           size, index ? std::make_unique<std::string>(*index) : nullptr});
  }
};

struct ManifestEntry {
  std::string name;
  // As written, where `name` lost spaces at its ends, had \ turned into / or was decoded. A second reading.
  std::unique_ptr<std::string> literal_name;
  std::unique_ptr<Listed> listed;
  u64 line;
  bool is_folder = false;
  bool may_be_other_text = false;  // a bare path that reads like a line with a digest
};

enum class ListKind : u8 {
  rpm_repomd,
  rpm_primary,
  oci,
  conda,
  json,
  debian_release,
  debian_packages,
  bagit,
  lines
};

struct Manifest {
  ListKind kind;
  std::vector<ManifestEntry> entries;  // sorted by name, without repeats; maybe none
  std::string valid_until = {};        // a Release's, as written
  bool acquires_by_hash = false;       // a Release's too
  bool was_clear_signed = false;
  std::optional<std::string> signed_name = {};  // if it has been verified
  std::optional<std::string> unread_digests =
      {};  // a member beside or inside the entries that seems to hold some
};

// An index's name without the ending that its compression gave it.
std::string_view index_name(std::string_view name);

}  // namespace falcongpu
