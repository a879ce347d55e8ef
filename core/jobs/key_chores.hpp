// Work on files of keys that are there already.
#pragma once

#include "core/base/context.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu {

// The public half of each of the file's keys, as PEM.
SecretBytes public_keys_in(const std::string& path, KeyCipher& cipher);

// Replaces the file whole, and only once its new text has been opened again. `new_password` is asked for
// after the old one has worked, and gives nothing to leave the keys unencrypted. Returns the number of secret
// keys.
u64 change_password(const std::string& path, KeyCipher& old_cipher,
                    const std::function<std::optional<SecretBytes>()>& new_password, Warnings& warnings);

}  // namespace falcongpu
