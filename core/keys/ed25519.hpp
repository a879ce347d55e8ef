// Ed25519, through OpenSSL. It signs only beside Falcon, in sidecars and bundles.
#pragma once

#include <openssl/types.h>

#include "core/base/bytes.hpp"
#include "core/falcon/results.hpp"

namespace falcongpu {

// Any thread may use one, and copies share the key.
class Ed25519Key {
 public:
  static constexpr std::size_t kKeyBytes = 32;
  static constexpr std::size_t kSignatureBytes = 64;

  // These throw an Error unless there are 32 bytes.
  static Ed25519Key from_public(ByteView encoded);
  static Ed25519Key from_seed(ByteView seed);

  [[nodiscard]] Bytes public_bytes() const;
  // It is verified first, since one faulty signature beside a sound one can reveal the key.
  [[nodiscard]] Bytes sign(ByteView message) const;
  [[nodiscard]] Verdict verify(ByteView message, ByteView signature) const;

 private:
  explicit Ed25519Key(EVP_PKEY* key);

  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace falcongpu
