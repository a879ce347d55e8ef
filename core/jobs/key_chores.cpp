#include "core/jobs/key_chores.hpp"

#include <algorithm>
#include <cerrno>

#include "core/base/text.hpp"
#include "core/files/output.hpp"
#include "core/files/paths.hpp"

namespace falcongpu {
namespace {

// In the file's order, with its repeats.
struct OpenedKey {
  std::optional<SecretKey> secret;
  std::optional<PublicKey> open;
};

std::vector<OpenedKey> open_each(const StoredKeys& stored, KeyCipher& cipher) {
  std::vector<OpenedKey> keys(stored.size());
  parallel_for(stored.size(), available_threads(), [&](std::size_t at) {
    if (stored[at].is_secret()) keys[at].secret = stored[at].open_secret(cipher);
    keys[at].open = keys[at].secret ? keys[at].secret->public_key() : stored[at].open_public();
  });
  return keys;
}

SecretBytes written_again(const std::vector<OpenedKey>& keys, const std::optional<SecretBytes>& password) {
  const auto give_password = [&password] { return password.value(); };
  KeyCipher cipher(give_password);
  SecretBytes text;
  for (const OpenedKey& key : keys)
    key.secret ? append_pem(text, *key.secret, password ? &cipher : nullptr) : append_pem(text, *key.open);
  KeyCipher as_a_later_run(give_password);
  const auto are_the_same = [](const OpenedKey& one, const OpenedKey& other) {
    return one.open->fingerprint() == other.open->fingerprint() &&
           one.secret.has_value() == other.secret.has_value();
  };
  if (text.size() > kLargestKeyFile ||
      !std::ranges::equal(keys, open_each(split_keys(text, "the new text"), as_a_later_run), are_the_same))
    throw Error(Code::none,
                "the keys could not be read back from their new text, so the file was left alone");
  return text;
}

}  // namespace

SecretBytes public_keys_in(const std::string& path, KeyCipher& cipher) {
  PublicKeys keys;
  for (OpenedKey& key : open_each(read_key_file(path), cipher)) keys.add(std::move(*key.open));
  SecretBytes text;
  for (const PublicKey& key : keys) append_pem(text, key);
  return text;
}

u64 change_password(const std::string& path, KeyCipher& old_cipher,
                    const std::function<std::optional<SecretBytes>()>& new_password, Warnings& warnings) {
  if (descriptor_named(path)) throw Error(Code::usage, "the key must be a file, which can be replaced");
  const std::string target = through_links(path);
  const ReplacementLock lock(target);
  const NamedInput input(target, NamedPipes::refuse);
  struct stat status {};
  if (fstat(input.descriptor(), &status) != 0) throw FileError::from_errno("read", path, errno);
  require_writable(target);
  const SecretBytes content = read_key_bytes(input);
  const StoredKeys stored = split_keys(content, path);
  const auto secret_keys = static_cast<u64>(std::ranges::count_if(stored, &StoredKey::is_secret));
  if (secret_keys == 0) throw Error(Code::none, path + " holds only public keys, which have no password");
  // It would be lost or, if it were kept, might be a copy of the key in the clear.
  if (const std::optional<u64> line = first_line_of_other_text(content))
    throw Error(Code::key_file_has_text, concat(path, ":", *line, ": this line is not part of a key"));
  const std::vector<OpenedKey> keys = open_each(stored, old_cipher);
  const SecretBytes text = written_again(keys, new_password());

  remove_abandoned_in(folder_of(target));  // a killed run may have left a key in one
  OutputFile file(target, 0600);
  file.write(text_of(text));
  const auto is_in_the_clear = [](const StoredKey& key) { return key.form == KeyForm::pkcs8; };
  if (std::ranges::any_of(split_keys(text, path), is_in_the_clear)) status.st_mode &= 0700;
  file.take_owner_and_mode_of(status);
  checkpoint();
  if (!file.commit_over(lock, Durable::now)) throw changed_while_read(path);
  if (status.st_nlink > 1)
    warnings.add({Code::none, path + " had other hard links, which still hold the key as it was"});
  return secret_keys;
}

}  // namespace falcongpu
