// Raw keys inside PKCS#8 and SubjectPublicKeyInfo. Decoding throws an Error that gives the cause.
#pragma once

#include "core/keys/key.hpp"

namespace falcongpu {

// In oqs-provider's layout.
SecretBytes to_pkcs8(const SecretKey& key);
Bytes to_spki(const PublicKey& key);

// In oqs-provider's layout or BouncyCastle's.
SecretKey from_pkcs8(ByteView der);
PublicKey from_spki(ByteView der);

}  // namespace falcongpu
