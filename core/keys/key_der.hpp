// Raw keys inside PKCS#8 and SubjectPublicKeyInfo. Decoding throws an Error that gives the cause.
#pragma once

#include "core/keys/key.hpp"

namespace falcongpu {

enum class KeyForm : u8 { raw_public, raw_secret, spki, pkcs8, encrypted_pkcs8 };

// By its outer structure alone; nothing if that is no key's.
std::optional<KeyForm> form_of_der(ByteView der);

// In oqs-provider's layout, or for Ed25519 in OpenSSL's.
SecretBytes to_pkcs8(const SecretKey& key);
Bytes to_spki(const PublicKey& key);

// In oqs-provider's layout or BouncyCastle's.
SecretKey from_pkcs8(ByteView der);
PublicKey from_spki(ByteView der);

}  // namespace falcongpu
