// Files of keys: PEM, or raw key bytes, one key after another.
#pragma once

#include "core/keys/key.hpp"
#include "core/keys/key_cipher.hpp"

namespace falcongpu {

inline constexpr u64 kLargestKeyFile = u64{16} << 30;

// One key as stored, not yet checked.
struct StoredKey {
  enum class Form : u8 { raw_public, raw_secret, spki, pkcs8, encrypted_pkcs8 };

  Form form;
  SecretBytes bytes;
  std::string origin;  // for messages

  [[nodiscard]] bool is_secret() const { return form != Form::raw_public && form != Form::spki; }
  // These throw an Error that names the origin.
  [[nodiscard]] PublicKey open_public() const;
  [[nodiscard]] SecretKey open_secret(KeyCipher& cipher) const;
};

using StoredKeys = std::vector<StoredKey>;

// At least one key, or an Error.
StoredKeys split_keys(ByteView content, const std::string& origin);
StoredKeys read_key_file(const std::string& path);

// Whether a file that starts so holds a Falcon secret key, or an encrypted key that may be one.
bool is_secret_key(ByteView start);

// Whether a file could be read as keys, whole or damaged, secret or public. False if it cannot be opened.
bool may_hold_keys(const std::string& path);

enum class KeyPart : u8 { secret_key, public_key };

struct KeySource {
  StoredKeys keys;
  std::vector<std::string> files;
};

// `path` is a file or a folder of them. In a folder, hidden files and keys of the other half are passed over.
void read_keys(const std::string& path, KeyPart half, KeySource& into);

PublicKeys open_public_keys(const StoredKeys& stored, unsigned threads);
SecretKeys open_secret_keys(const StoredKeys& stored, KeyCipher& cipher, unsigned threads);

void append_pem(SecretBytes& out, const PublicKey& key);
// Encrypted if there is a cipher.
void append_pem(SecretBytes& out, const SecretKey& key, KeyCipher* cipher);

}  // namespace falcongpu
