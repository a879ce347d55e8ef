// Files of keys: PEM or raw key bytes, one key after another, or one key in DER.
#pragma once

#include "core/files/input.hpp"
#include "core/keys/key_cipher.hpp"
#include "core/keys/key_der.hpp"

namespace falcongpu {

inline constexpr u64 kLargestKeyFile = u64{16} << 30;

// One key as stored, not yet checked.
struct StoredKey {
  using Form = KeyForm;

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
// The same for a variable, which may also hold a whole key file in base64.
StoredKeys split_keys_in_variable(ByteView value, const std::string& origin);
SecretBytes read_key_bytes(const NamedInput& input);
StoredKeys read_key_file(const std::string& path);

// The number of the first line of PEM text that is part of no key; nothing if there is none.
std::optional<u64> first_line_of_other_text(ByteView content);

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
