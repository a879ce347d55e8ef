#include "core/keys/ed25519.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>

#include "core/keys/openssl_handle.hpp"

namespace falcongpu {
namespace {

using DigestContext = Handle<EVP_MD_CTX, EVP_MD_CTX_free>;

const u8* key_bytes_in(ByteView encoded) {
  if (encoded.size() == Ed25519Key::kKeyBytes) return encoded.data();
  throw Error(Code::key_damaged, concat("the Ed25519 key is ", encoded.size(), " bytes, expected 32"));
}

}  // namespace

Ed25519Key::Ed25519Key(EVP_PKEY* key) : key_(key, EVP_PKEY_free) { require_openssl(key != nullptr); }

Ed25519Key Ed25519Key::from_public(ByteView encoded) {
  return Ed25519Key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, key_bytes_in(encoded), kKeyBytes));
}

Ed25519Key Ed25519Key::from_seed(ByteView seed) {
  const StackWipe wipe;
  return Ed25519Key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, key_bytes_in(seed), kKeyBytes));
}

Bytes Ed25519Key::public_bytes() const {
  Bytes encoded(kKeyBytes);
  std::size_t size = encoded.size();
  require_openssl(EVP_PKEY_get_raw_public_key(key_.get(), encoded.data(), &size) == 1);
  return encoded;
}

Bytes Ed25519Key::sign(ByteView message) const {
  const StackWipe wipe;
  const DigestContext context(EVP_MD_CTX_new());
  Bytes signature(kSignatureBytes);
  std::size_t size = signature.size();
  require_openssl(context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
                  EVP_DigestSign(context.get(), signature.data(), &size, message.data(), message.size()) ==
                      1);
  if (verify(message, signature) != Verdict::valid)
    throw Error(Code::check_failed, "signing stopped: a new Ed25519 signature failed its check");
  return signature;
}

Verdict Ed25519Key::verify(ByteView message, ByteView signature) const {
  if (signature.size() != kSignatureBytes) return Verdict::malformed;
  const DigestContext context(EVP_MD_CTX_new());
  require_openssl(context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1);
  if (EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(), message.size()) ==
      1)
    return Verdict::valid;
  ERR_clear_error();
  return Verdict::invalid;
}

}  // namespace falcongpu
