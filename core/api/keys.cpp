// The C interface to keys.
#include <cstring>
#include <utility>

#include "core/api/objects.hpp"
#include "core/base/text.hpp"
#include "core/batch/key_generator.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/keygen.hpp"
#include "core/keys/key_file.hpp"

namespace falcongpu::api {
namespace {

const Algorithm& algorithm_argument(const char* name) {
  const Algorithm* const algorithm = algorithm_named(text_argument(name, "the algorithm"));
  require_argument(algorithm != nullptr,
                   "the algorithm is falcon-512, falcon-1024 or ed25519, not " + excerpt(name));
  return *algorithm;
}

KeyCipher cipher_with(const char* password) {
  return KeyCipher([password] {
    if (password == nullptr)
      throw Error(Code::wrong_password, "the key is encrypted, and no password was given");
    return SecretBytes(password, password + std::strlen(password));
  });
}

template <class Handle, class Key>
void add_key(Handle& handle, Key key, std::string file = {}) {
  auto& table = library().table_for(handle);
  handle.id = table.add(std::make_shared<KeyObject<Key>>(std::move(key), std::move(file)));
}

// fill(handles) gives them all, or else none stays open.
template <class Handle, class Fill>
void all_or_none(Handle* first, std::size_t count, Fill fill) {
  const std::span<Handle> handles = array_argument(first, count, "the array of keys");
  std::ranges::fill(handles, Handle{});
  try {
    fill(handles);
  } catch (...) {
    for (Handle& handle : handles) {
      if (handle.id != 0) library().table_for(handle).remove(std::exchange(handle.id, 0));
    }
    throw;
  }
}

void generate(Backend& backend, unsigned threads, const Algorithm& algorithm,
              std::span<falcongpu_secret_key_t> handles) {
  std::atomic<std::size_t> next{0};
  generate_keys(backend, algorithm, handles.size(), threads, [&](std::vector<SecretKey>&& keys) {
    for (SecretKey& key : keys) add_key(handles[next++], std::move(key));
  });
}

// With no `count` to store, there must be exactly one.
template <class Handle>
void open_keys(const KeySource& source, const char* password, Handle* keys, std::size_t room,
               std::size_t* count) {
  const StoredKeys& stored = source.keys;
  if (count == nullptr && stored.size() != 1)
    throw Error(Code::not_a_key,
                concat(stored.front().origin, ": there are ", stored.size(), " keys, not one"));
  require_room(stored.size(), room, count);
  KeyCipher cipher = cipher_with(password);
  const std::string file = source.files.size() == 1 ? absolute_path(source.files.front()) : "";
  all_or_none(keys, stored.size(), [&](std::span<Handle> handles) {
    parallel_for(stored.size(), stored.size() == 1 ? 1 : available_threads(), [&](std::size_t index) {
      if constexpr (std::is_same_v<Handle, falcongpu_secret_key_t>) {
        add_key(handles[index], stored[index].open_secret(cipher), file);
      } else {
        add_key(handles[index], stored[index].open_public());
      }
    });
  });
  if (count != nullptr) *count = stored.size();
}

KeySource keys_at(const char* path, KeyPart half) {
  const std::string given = path_argument(path);
  // Reading a pipe could block for good, and could not be done again once the count is known.
  require_argument(!descriptor_named(given),
                   "keys are loaded from a file or a folder; import those from a descriptor");
  if (!is_folder(given)) std::ignore = InputFile(given, Links::follow);
  KeySource source;
  read_keys(given, half, source);
  return source;
}

KeySource keys_in(const void* bytes, std::size_t size) {
  return {split_keys(bytes_argument(bytes, size, "the key's bytes"), "the input")};
}

}  // namespace
}  // namespace falcongpu::api

using namespace falcongpu;
using namespace falcongpu::api;

falcongpu_status_t falcongpu_secret_key_generate(const char* algorithm, falcongpu_secret_key_t* key) {
  return call([&] {
    all_or_none(key, 1, [&](auto one) { generate(*library().cpu, 1, algorithm_argument(algorithm), one); });
  });
}

falcongpu_status_t falcongpu_secret_key_generate_many(falcongpu_engine_t engine, const char* algorithm,
                                                      falcongpu_secret_key_t* keys, size_t count) {
  return call([&] {
    all_or_none(keys, count, [&](auto handles) {
      const Algorithm& wanted = algorithm_argument(algorithm);
      const std::shared_ptr<Engine> on = library().engines.at(engine.id)->engine();
      Backend& backend = on->backend_for({.new_keys = wanted.is_falcon() ? count : 0});
      note_use_of(backend.name());
      if (count != 0) generate(backend, on->threads(), wanted, handles);
    });
  });
}

falcongpu_status_t falcongpu_secret_key_load(const char* path, const char* password,
                                             falcongpu_secret_key_t* key) {
  return call([&] {
    output(key, "the key");
    open_keys(keys_at(path, KeyPart::secret_key), password, key, 1, nullptr);
  });
}

falcongpu_status_t falcongpu_secret_key_load_many(const char* path, const char* password,
                                                  falcongpu_secret_key_t* keys, size_t room, size_t* count) {
  return call([&] {
    output(count, "the count");
    open_keys(keys_at(path, KeyPart::secret_key), password, keys, room, count);
  });
}

falcongpu_status_t falcongpu_secret_key_import(const void* bytes, size_t size, const char* password,
                                               falcongpu_secret_key_t* key) {
  return call([&] {
    output(key, "the key");
    open_keys(keys_in(bytes, size), password, key, 1, nullptr);
  });
}

falcongpu_status_t falcongpu_secret_key_export(falcongpu_secret_key_t key, void* bytes, size_t room,
                                               size_t* size) {
  return call([&] {
    const StackWipe wipe;
    output(size, "the size");
    const auto object = library().secret_keys.at(key.id);
    copy_out(object->key.ed25519() ? to_pkcs8(object->key) : object->key.encode(), bytes, room, size);
  });
}

falcongpu_status_t falcongpu_secret_key_save(falcongpu_secret_key_t key, const char* path,
                                             const char* password) {
  return call([&] {
    const StackWipe wipe;
    // The command could not be given any other.
    require_argument(password == nullptr || (*password != '\0' && std::strlen(password) <= kLongestPassword),
                     "a password has from 1 to 1,023 bytes");
    KeyCipher cipher = cipher_with(password);
    SecretBytes pem;
    append_pem(pem, library().secret_keys.at(key.id)->key, password == nullptr ? nullptr : &cipher);
    write_key_file(path_argument(path), pem, 0600);
  });
}

falcongpu_status_t falcongpu_secret_key_public(falcongpu_secret_key_t key,
                                               falcongpu_public_key_t* public_key) {
  return call([&] {
    output(public_key, "the public key");
    add_key(*public_key, library().secret_keys.at(key.id)->key.public_key());
  });
}

falcongpu_status_t falcongpu_secret_key_close(falcongpu_secret_key_t key) {
  return call([&] { library().secret_keys.remove(key.id); });
}

falcongpu_status_t falcongpu_public_key_load(const char* path, falcongpu_public_key_t* key) {
  return call([&] {
    output(key, "the key");
    open_keys(keys_at(path, KeyPart::public_key), nullptr, key, 1, nullptr);
  });
}

falcongpu_status_t falcongpu_public_key_load_many(const char* path, falcongpu_public_key_t* keys, size_t room,
                                                  size_t* count) {
  return call([&] {
    output(count, "the count");
    open_keys(keys_at(path, KeyPart::public_key), nullptr, keys, room, count);
  });
}

falcongpu_status_t falcongpu_public_key_import(const void* bytes, size_t size, falcongpu_public_key_t* key) {
  return call([&] {
    output(key, "the key");
    const ByteView given = bytes_argument(bytes, size, "the key's bytes");
    // A raw key that happens to be UTF-8 would be taken for text.
    const auto degree = given.empty() ? std::nullopt : degree_in_header(given.front(), kPublicKind);
    if (degree && size == sizes_of(*degree).public_key) return add_key(*key, PublicKey::decode(given));
    open_keys(keys_in(bytes, size), nullptr, key, 1, nullptr);
  });
}

falcongpu_status_t falcongpu_public_key_export(falcongpu_public_key_t key, void* bytes, size_t room,
                                               size_t* size) {
  return call([&] {
    output(size, "the size");
    const auto object = library().public_keys.at(key.id);
    copy_out(object->key.ed25519() ? ByteView(to_spki(object->key)) : object->key.encoded(), bytes, room,
             size);
  });
}

falcongpu_status_t falcongpu_public_key_save(falcongpu_public_key_t key, const char* path) {
  return call([&] {
    SecretBytes pem;
    append_pem(pem, library().public_keys.at(key.id)->key);
    write_key_file(path_argument(path), pem, 0666);
  });
}

falcongpu_status_t falcongpu_public_key_describe(falcongpu_public_key_t key, falcongpu_key_info_t* info) {
  return call([&] {
    output(info, "the description");
    const auto object = library().public_keys.at(key.id);
    info->algorithm = object->key.algorithm().name.data();
    info->signature_size = object->key.ed25519() ? Ed25519Key::kSignatureBytes
                                                 : object->key.algorithm().sizes().padded_signature;
    std::ranges::copy(object->key.fingerprint(), info->fingerprint);
  });
}

falcongpu_status_t falcongpu_public_key_close(falcongpu_public_key_t key) {
  return call([&] { library().public_keys.remove(key.id); });
}
