// Encrypted PKCS#8 (PBES2). Keys that share a salt share one slow derivation.
#pragma once

#include <openssl/x509.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "core/base/bytes.hpp"
#include "core/keys/openssl_handle.hpp"

namespace falcongpu {

inline constexpr std::size_t kLongestPassword = 1023;  // that a terminal can be asked for

// Any thread may use one.
class KeyCipher {
 public:
  // It is called once, when the password is first needed.
  explicit KeyCipher(std::function<SecretBytes()> get_password);

  // PBKDF2-HMAC-SHA256 and AES-256-CBC: one salt for all, and a fresh IV for each.
  Bytes encrypt(ByteView pkcs8);
  // Throws if the password is wrong, as far as the padding and the first byte show.
  SecretBytes decrypt(ByteView encrypted_pkcs8);

 private:
  using Context = Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;
  enum class Direction : u8 { decrypt, encrypt };

  std::optional<SecretBytes> transform(const X509_ALGOR& scheme, Direction direction, ByteView input);
  Context context_for(const X509_ALGOR& scheme, Direction direction);

  std::function<SecretBytes()> get_password_;
  std::array<u8, 16> salt_{};
  std::mutex mutex_;
  std::optional<SecretBytes> password_;
  std::exception_ptr no_password_;
  std::map<Bytes, Context> derived_;
};

}  // namespace falcongpu
