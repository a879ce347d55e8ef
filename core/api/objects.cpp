#include "core/api/objects.hpp"

#include "core/base/text.hpp"
#include "core/cpu/cpu_backend.hpp"

namespace falcongpu::api {
namespace {

// So that keys which the program left open are wiped too.
void close_everything() {
  library().jobs.clear();
  library().secret_keys.clear();
  library().public_keys.clear();
  library().buffers.clear();
  library().engines.clear();
}

BackendChoice backend_named(std::string_view name) {
  if (name == "auto") return BackendChoice::automatic;
  require_argument(name == "cpu" || name == "gpu", "the back end is auto, cpu or gpu, not " + excerpt(name));
  return name == "cpu" ? BackendChoice::cpu : BackendChoice::gpu;
}

}  // namespace

HandleId new_handle_id() {
  static std::atomic<HandleId> last{HandleId{0xfa1c} << 48};  // far from any number that a slip would give
  return ++last;
}

// It is never destroyed, since other threads may call while the process exits.
Library& library() {
  static Library* const only = [] {
    auto made = std::make_unique<Library>();
    made->cpu = make_cpu_backend();
    std::ignore = made->on_gpu();     // which Object's destructor must not have to allocate
    digest_of(HashKind::sha256, {});  // OpenSSL sets up its exit handler
    release_at_exit(close_everything);
    return made.release();
  }();
  return *only;
}

void note_use_of(std::string_view backend) {
  static std::once_flag after_cudas_exit_handler;
  if (backend == "gpu") std::call_once(after_cudas_exit_handler, release_at_exit, close_everything);
  tell_of_backend(backend);
}

Object::~Object() {
  library().lone_signers.forget(id);
  library().on_gpu()->forget(id);
}

EngineOptions EngineObject::options() const {
  EngineOptions options = options_;
  if (generation() != 0) options.choice = BackendChoice::cpu;
  return options;
}

// After a fork, writing to a page may move it, and leave the GPU reading the old one.
std::shared_ptr<void> BufferObject::pin(Backend& backend) {
  const std::shared_ptr<Pinning> pinning = pinning_.get();
  const std::lock_guard lock(pinning->mutex);
  if (pinning->forks_made != forks_made()) {
    pinning->pin.reset();
    pinning->pin = backend.pin(memory);
    pinning->forks_made = forks_made();
  }
  return pinning->pin;
}

}  // namespace falcongpu::api

using namespace falcongpu;
using namespace falcongpu::api;

falcongpu_status_t falcongpu_engine_open(const char* backend, unsigned threads, const int* devices,
                                         size_t device_count, falcongpu_engine_t* engine) {
  return call([&] {
    output(engine, "the engine");
    require_argument(threads <= 1024 && device_count <= 64,
                     "an engine has at most 1,024 threads and 64 devices");
    EngineOptions options = {.choice = backend_named(text_argument(backend, "the back end"))};
    if (threads != 0) options.threads = threads;
    const std::span<const int> chosen = array_argument(devices, device_count, "the array of devices");
    if (!chosen.empty()) options.devices.assign(chosen.begin(), chosen.end());
    require_argument(std::ranges::min(options.devices) >= 0, "devices are numbered from 0");
    HandleTable<EngineObject>& engines = library().engines;
    const auto object = std::make_shared<EngineObject>(options);
    if (options.choice == BackendChoice::gpu) note_use_of(object->engine()->backend().name());
    engine->id = engines.add(object);
  });
}

falcongpu_status_t falcongpu_engine_close(falcongpu_engine_t engine) {
  return call([&] { library().engines.remove(engine.id); });
}

falcongpu_status_t falcongpu_buffer_register(const void* memory, size_t size, falcongpu_buffer_t* buffer) {
  return call([&] {
    output(buffer, "the buffer");
    require_argument(size != 0, "the memory is empty");
    HandleTable<BufferObject>& buffers = library().buffers;
    buffer->id = buffers.add(std::make_shared<BufferObject>(bytes_argument(memory, size, "the memory")));
  });
}

falcongpu_status_t falcongpu_buffer_close(falcongpu_buffer_t buffer) {
  return call([&] { library().buffers.remove(buffer.id); });
}
