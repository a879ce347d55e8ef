// The kinds of digest, and SHA-256 and SHA-512 from OpenSSL.
#pragma once

#include <openssl/evp.h>

#include <optional>

#include "core/base/bytes.hpp"

namespace falcongpu {

enum class HashKind : u8 { sha256, sha512, fsverity_sha256, fsverity_sha512 };
inline constexpr std::array kHashKinds = {HashKind::sha256, HashKind::sha512, HashKind::fsverity_sha256,
                                          HashKind::fsverity_sha512};

std::string_view name_of(HashKind kind);
std::optional<HashKind> hash_named(std::string_view name);

// The hash that a tree is built from; a plain one is its own.
constexpr HashKind plain_of(HashKind kind) {
  return kind == HashKind::sha256 || kind == HashKind::fsverity_sha256 ? HashKind::sha256 : HashKind::sha512;
}
constexpr bool is_tree(HashKind kind) { return kind != plain_of(kind); }
constexpr std::size_t size_of(HashKind kind) { return plain_of(kind) == HashKind::sha256 ? 32 : 64; }

struct Digest {
  HashKind kind = HashKind::sha256;
  std::array<u8, 64> storage{};

  static std::optional<Digest> from_hex(HashKind kind, std::string_view hex);
  [[nodiscard]] ByteView bytes() const { return {storage.data(), size_of(kind)}; }
  bool operator==(const Digest&) const = default;
};

// For the plain kinds. The others need a MerkleTree.
class Hasher {
 public:
  explicit Hasher(HashKind kind);

  void update(ByteView bytes);
  // Another digest needs restart().
  Digest finish();
  void restart();

 private:
  HashKind kind_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_;
};

// For the plain kinds.
Digest digest_of(HashKind kind, ByteView bytes);

}  // namespace falcongpu
