// The C interface to raw signatures, alone and in batches.
#include "core/jobs/messages.hpp"

#include <cstring>

#include "core/api/objects.hpp"
#include "core/base/text.hpp"
#include "core/formats/line.hpp"

namespace falcongpu::api {
namespace {

// A call's keys on a back end, as a Signer or a Verifier.
template <class Key, class User>
struct Loaded {
  template <class... Arguments>
  Loaded(std::shared_ptr<Engine> its_engine, const NamedKeys<Key>& keys, Backend& backend,
         const Arguments&... arguments)
      : engine(std::move(its_engine)), user(backend, fill_ring(keys), arguments...) {}

  const KeyRing<Key>& fill_ring(const NamedKeys<Key>& keys) {
    for (const auto& object : keys.objects) places.push_back(ring.add(object->key));
    return ring;
  }

  std::shared_ptr<Engine> engine;  // whose back end it is
  KeyRing<Key> ring;
  std::vector<KeyIndex> places;  // in the ring, which holds a key once even if two handles name it
  User user;
};
using LoadedSigner = Loaded<SecretKey, Signer>;
using LoadedVerifier = Loaded<PublicKey, Verifier>;

template <class Key, class Handle>
NamedKeys<Key> falcon_keys(const Handle* first, std::size_t count) {
  NamedKeys<Key> keys(first, count);
  for (const auto& object : keys.objects) {
    if (object->key.ed25519()) require_falcon({&object->key.algorithm()});
  }
  return keys;
}

// One call's keys and messages, and where they will run.
template <class Key>
class BatchCall {
 public:
  // The CPU takes a further thread for each `worth_a_thread` items.
  BatchCall(falcongpu_engine_t engine, NamedKeys<Key> keys, const ByteList& messages, const Workload& work,
            std::size_t worth_a_thread)
      : keys_(std::move(keys)),
        messages_(messages),
        owner_(library().engines.at(engine.id)),
        engine_(owner_->engine()),
        is_long_(are_long(messages)),
        backend_(engine_->backend_for(is_long_ ? Workload{} : work)),
        threads_(static_cast<unsigned>(std::clamp<std::size_t>(
            messages.count / (is_long_ ? 1 : worth_a_thread), 1, engine_->threads()))) {
    note_use_of(backend_.name());
  }

  [[nodiscard]] Backend& backend() const { return backend_; }

  // Calls work(messages, user). A GPU keeps the keys and its slots for the next call.
  template <class User, class Work, class... Arguments>
  void run(HostsShare share, Work work, const Arguments&... arguments) {
    const auto load = [&](const Plan& plan) {
      return std::make_shared<Loaded<Key, User>>(engine_, keys_, backend_, plan, arguments...);
    };
    std::vector<HandleId> handles = {static_cast<HandleId>(share), owner_->id};  // no handle is so small
    for (const auto& object : keys_.objects) handles.push_back(object->id);
    keys_.guard([&] {
      const bool on_gpu = backend_.name() == "gpu";
      const Plan plan = on_gpu ? engine_->plan_for_messages(share)
                               : Plan{.threads = threads_, .expected_items = messages_.count};
      const auto loaded = on_gpu ? library().on_gpu()->get(handles, [&] { return load(plan); }) : load(plan);
      if (keys_.objects.size() == 1) keys_.indices.resize(1);
      for (KeyIndex& index : keys_.indices) index = loaded->places[index];
      work(Messages{messages_, keys_.indices, engine_->session(), std::min(threads_, plan.threads)},
           loaded->user);
    });
  }

 private:
  NamedKeys<Key> keys_;
  const ByteList& messages_;
  std::shared_ptr<EngineObject> owner_;
  std::shared_ptr<Engine> engine_;
  bool is_long_;
  Backend& backend_;
  unsigned threads_;
};

void require_count(std::size_t given, std::string_view noun, std::size_t count, std::string_view other) {
  if (given == count) return;
  throw Error(Code::usage, concat("the numbers of ", noun, "s (", with_commas(given), ") and ", other, "s (",
                                  with_commas(count), ") differ"));
}

ByteList list_argument(const falcongpu_list_t* pointer, std::string_view noun, std::size_t count,
                       std::string_view other) {
  const falcongpu_list_t& list = argument(pointer, concat("the list of ", noun, "s"));
  require_count(list.count, noun, count, other);
  require_argument(list.rows == nullptr || list.pointers == nullptr, "a list has rows or pointers, not both");
  // Or a list whose size was left out would have only empty messages signed, and any change to them pass.
  require_argument(
      count == 0 || list.size != 0 || list.sizes != nullptr || (list.stride == 0 && list.pointers == nullptr),
      "a list needs a size or sizes");
  require_argument(list.stride <= PTRDIFF_MAX / std::max<std::size_t>(count, 1),
                   "the rows are larger than any memory");
  return {count, static_cast<const u8*>(list.rows), list.stride, list.pointers, list.size, list.sizes};
}

ByteList list_of_one(const void* bytes, std::size_t size, std::string_view name) {
  return {.count = 1, .rows = bytes_argument(bytes, size, name).data(), .stride = size, .size = size};
}

constexpr std::array<KeyIndex, 1> kOnlyKey = {0};

u32 room_for_signature(const SecretKey& key) { return sizes_of(key.degree()).padded_signature; }

// How many of the list's rows lie in a registered buffer. They are pinned for as long as `pins` lives.
std::size_t pin_rows(const ByteList& list, Backend& backend, std::vector<std::shared_ptr<void>>& pins) {
  if (list.rows == nullptr || list.stride == 0) return 0;
  const auto rows_in = [&list](const BufferObject& buffer) -> std::size_t {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(list.rows) - reinterpret_cast<std::uintptr_t>(buffer.memory.data());
    return offset < buffer.memory.size() ? (buffer.memory.size() - offset) / list.stride : 0;
  };
  const std::shared_ptr<BufferObject> buffer = library().buffers.find(rows_in);
  return buffer && pins.emplace_back(buffer->pin(backend)) ? rows_in(*buffer) : 0;
}

// Clears the results if the work fails.
template <class T, class Work>
void all_or_nothing(std::span<T> results, Work work) {
  try {
    work();
  } catch (...) {
    std::ranges::fill(results, T{});
    throw;
  }
}

}  // namespace
}  // namespace falcongpu::api

using namespace falcongpu;
using namespace falcongpu::api;

falcongpu_status_t falcongpu_sign(falcongpu_secret_key_t key, const void* message, size_t message_size,
                                  void* signature, size_t room, size_t* size) {
  return call([&] {
    output(size, "the size");
    const auto keys = falcon_keys<SecretKey>(&key, 1);
    const ByteList one = list_of_one(message, message_size, "the message");
    require_room(room_for_signature(keys.objects.front()->key), room, size);
    const SignatureRows out = {&argument(static_cast<u8*>(signature), "the signature"), room, size};
    keys.guard([&] {
      const auto loaded = library().lone_signers.get({key.id}, [&] {
        return std::make_shared<LoadedSigner>(nullptr, keys, *library().cpu, Plan{.batch = 1}, KeyMode::tree);
      });
      sign_messages({one, kOnlyKey, library().session, 1}, loaded->user, out);
    });
  });
}

falcongpu_status_t falcongpu_verify(falcongpu_public_key_t key, const void* message, size_t message_size,
                                    const void* signature, size_t signature_size) {
  return call([&] {
    const ByteList one = list_of_one(message, message_size, "the message");
    LoadedVerifier loaded(nullptr, falcon_keys<PublicKey>(&key, 1), *library().cpu, Plan{.batch = 1});
    bool valid = false;
    verify_messages({one, kOnlyKey, library().session, 1},
                    list_of_one(signature, signature_size, "the signature"), loaded.user, &valid);
    if (valid) return FALCONGPU_OK;
    if (text_of(one.at(0)).starts_with(kReservedPrefix))
      return tell(FALCONGPU_REJECTED, concat("a raw message may not start with ", kReservedPrefix));
    return tell(FALCONGPU_REJECTED, "this is not the key's signature of the message");
  });
}

falcongpu_status_t falcongpu_sign_many(falcongpu_engine_t engine, const falcongpu_secret_key_t* keys,
                                       size_t key_count, const falcongpu_list_t* messages, void* signatures,
                                       size_t stride, size_t* sizes, size_t count) {
  return call([&] {
    all_or_nothing(array_argument(sizes, count, "the array of sizes"), [&] {
      const ByteList list = list_argument(messages, "message", count, "signature");
      if (key_count != 1) require_count(key_count, "key", count, "message");
      auto named = falcon_keys<SecretKey>(keys, key_count);
      for (const auto& object : named.objects) {
        const u32 room = room_for_signature(object->key);
        if (stride < room)
          throw Error(Code::usage, concat("the stride is ", stride, ", and must be at least ", room));
      }
      require_argument(count <= PTRDIFF_MAX / stride, "the rows are larger than any memory");
      u8* const rows = array_argument(static_cast<u8*>(signatures), count, "the room for signatures").data();
      const std::optional<KeyMode> mode = mode_for_few_signatures(count, named.objects.size());
      BatchCall<SecretKey> batch(engine, std::move(named), list, {.signatures = count}, 16);
      const auto sign = [&](const Messages& all, Signer& signer) {
        sign_messages(all, signer, {rows, stride, sizes});
      };
      if (count != 0) batch.run<Signer>(HostsShare::copying, sign, key_count == 1 ? KeyMode::tree : mode);
    });
  });
}

falcongpu_status_t falcongpu_verify_many(falcongpu_engine_t engine, const falcongpu_public_key_t* keys,
                                         size_t key_count, const falcongpu_list_t* messages,
                                         const falcongpu_list_t* signatures, bool* valid, size_t count) {
  return call([&] {
    const std::span<bool> verdicts = array_argument(valid, count, "the array of verdicts");
    std::ranges::fill(verdicts, false);
    all_or_nothing(verdicts, [&] {
      const ByteList list = list_argument(messages, "message", count, "verdict");
      const ByteList signed_by = list_argument(signatures, "signature", count, "message");
      if (key_count != 1) require_count(key_count, "key", count, "message");
      BatchCall<PublicKey> batch(engine, falcon_keys<PublicKey>(keys, key_count), list,
                                 {.verifications = count}, 128);
      std::vector<std::shared_ptr<void>> pins;
      const std::size_t pinned =
          std::min(pin_rows(list, batch.backend(), pins), pin_rows(signed_by, batch.backend(), pins));
      const auto verify = [&](const Messages& all, Verifier& verifier) {
        verify_messages(all, signed_by, verifier, valid, pinned);
      };
      if (count != 0)
        batch.run<Verifier>(
            pinned > count / 2 && key_count == 1 ? HostsShare::describing : HostsShare::copying, verify);
    });
    if (count == 0) return tell(FALCONGPU_REJECTED, "there is nothing to verify");
    const auto* const first_bad = static_cast<const bool*>(std::memchr(valid, 0, count));
    if (first_bad == nullptr) return FALCONGPU_OK;
    return tell(FALCONGPU_REJECTED,
                concat("signature ", first_bad - valid, " is the first that is not valid"));
  });
}
