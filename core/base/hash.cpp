#include "core/base/hash.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace falcongpu {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw Error(Code::openssl_failed, "OpenSSL could not compute a hash");
}

// Fetched once: OpenSSL would otherwise look the algorithm up, under a lock, for every file.
const EVP_MD* algorithm(HashKind kind) {
  using Handle = std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)>;
  static const Handle sha256(EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
  static const Handle sha512(EVP_MD_fetch(nullptr, "SHA512", nullptr), EVP_MD_free);
  require(sha256 && sha512 && !is_tree(kind));
  return (kind == HashKind::sha256 ? sha256 : sha512).get();
}

}  // namespace

std::string_view name_of(HashKind kind) {
  constexpr std::array<std::string_view, kHashKinds.size()> kNames = {"sha256", "sha512", "fsverity-sha256",
                                                                      "fsverity-sha512"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<HashKind> hash_named(std::string_view name) {
  for (const HashKind kind : kHashKinds) {
    if (name == name_of(kind)) return kind;
  }
  return std::nullopt;
}

std::optional<Digest> Digest::from_hex(HashKind kind, std::string_view hex) {
  Digest digest{kind};
  if (!falcongpu::from_hex(hex, {digest.storage.data(), size_of(kind)})) return std::nullopt;
  return digest;
}

Hasher::Hasher(HashKind kind) : kind_(kind), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ != nullptr);
  restart();
}

void Hasher::restart() { require(EVP_DigestInit_ex2(context_.get(), algorithm(kind_), nullptr) == 1); }

void Hasher::update(ByteView bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

Digest Hasher::finish() {
  Digest digest{kind_};
  require(EVP_DigestFinal_ex(context_.get(), digest.storage.data(), nullptr) == 1);
  return digest;
}

Digest digest_of(HashKind kind, ByteView bytes) {
  Digest digest{kind};
  require(EVP_Digest(bytes.data(), bytes.size(), digest.storage.data(), nullptr, algorithm(kind), nullptr) ==
          1);
  return digest;
}

}  // namespace falcongpu
