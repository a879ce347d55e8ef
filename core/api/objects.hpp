// What handles stand for, and the one place where the library keeps anything for the whole process.
#pragma once

#include <climits>

#include "core/api/key_cache.hpp"
#include "core/engine/engine.hpp"

namespace falcongpu::api {

// At its end, the caches forget what was loaded for it.
struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  const HandleId id = new_handle_id();
};

template <class Key>
struct KeyObject : Object {
  explicit KeyObject(Key its_key, std::string its_file = {})
      : key(std::move(its_key)), file(std::move(its_file)) {}

  const Key key;
  const std::string file;  // that it was loaded from, if any
  std::atomic<bool> failed_a_check{false};
};

class EngineObject : public Object {
 public:
  explicit EngineObject(EngineOptions options) : options_(std::move(options)) {}

  // CUDA does not survive a fork, so a child has only the CPU.
  [[nodiscard]] EngineOptions options() const;
  [[nodiscard]] std::shared_ptr<Engine> engine() { return engine_.get(options(), every_falcon()); }

 private:
  EngineOptions options_;
  PerProcess<Engine> engine_;
};

class BufferObject : public Object {
 public:
  explicit BufferObject(ByteView its_memory) : memory(its_memory) {}

  // Pins the memory when it is first needed, since that starts CUDA. Null if it cannot be pinned.
  std::shared_ptr<void> pin(Backend& backend);

  const ByteView memory;

 private:
  struct Pinning {
    std::mutex mutex;
    std::optional<u64> forks_made;  // when it was tried
    std::shared_ptr<void> pin;
  };
  PerProcess<Pinning> pinning_;
};

struct Library {
  HandleTable<KeyObject<SecretKey>> secret_keys{"secret key"};
  HandleTable<KeyObject<PublicKey>> public_keys{"public key"};
  HandleTable<EngineObject> engines{"engine"};
  HandleTable<BufferObject> buffers{"buffer"};
  HandleTable<Object> jobs{"job"};

  // For lone calls, which run on their callers' threads.
  std::unique_ptr<Backend> cpu;
  Session session{UINT_MAX};
  KeyCache lone_signers{64};

  // Each entry holds gigabytes of a large GPU.
  [[nodiscard]] std::shared_ptr<KeyCache> on_gpu() { return on_gpu_.get(std::size_t{4}); }

  HandleTable<KeyObject<SecretKey>>& table_for(falcongpu_secret_key_t /*kind*/) { return secret_keys; }
  HandleTable<KeyObject<PublicKey>>& table_for(falcongpu_public_key_t /*kind*/) { return public_keys; }

 private:
  PerProcess<KeyCache> on_gpu_;
};

Library& library();

// Once a back end has been chosen.
void note_use_of(std::string_view backend);

// The keys that a call names, each once, and which of them each of its handles is.
template <class Key>
struct NamedKeys {
  template <class Handle>
  NamedKeys(const Handle* first, std::size_t count) {
    require_argument(count != 0, "no key was given");
    std::unordered_map<HandleId, KeyIndex> places;
    for (const Handle& handle : array_argument(first, count, "the array of keys")) {
      const auto [place, is_new] = places.try_emplace(handle.id, objects.size());
      if (is_new) objects.push_back(library().table_for(handle).at(handle.id));
      if (is_new && objects.back()->failed_a_check)
        throw Error(Code::check_failed, "signing stopped: an earlier batch failed a check");
      indices.push_back(place->second);
    }
  }

  // Runs work that uses them. If a check fails, secret keys sign nothing more.
  template <class Work>
  void guard(Work work) const {
    try {
      work();
    } catch (const Error& error) {
      const bool is_fatal =
          std::is_same_v<Key, SecretKey> && status_for(error.code()) == FALCONGPU_CHECK_FAILED;
      for (const auto& object : objects) object->failed_a_check = object->failed_a_check || is_fatal;
      throw;
    }
  }

  std::vector<std::shared_ptr<KeyObject<Key>>> objects;
  std::vector<KeyIndex> indices;
};

}  // namespace falcongpu::api
