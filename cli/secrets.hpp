// Where keys and passwords come from. Neither is ever an argument.
#pragma once

#include "cli/options.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu::cli {

enum class Confirm : u8 { no, yes };

// With no option it asks on the terminal, and fails at once if there is none.
SecretBytes get_password(const PasswordOptions& options, Confirm confirm);

KeySource gather_keys(const RunOptions& options, KeyPart half);

// Asks for a password if one is needed. `files` gets the paths that the keys came from.
SecretKeys unlock_keys(const RunOptions& options, const PasswordOptions& password,
                       std::vector<std::string>& files);

// Turns off core dumps, and makes OpenSSL wipe what it frees. Call it before any use of OpenSSL, or it warns.
void guard_secrets();

}  // namespace falcongpu::cli
