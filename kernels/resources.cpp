#include "kernels/resources.hpp"

#include <cstring>

#include "core/base/error.hpp"

namespace falcongpu::gpu {

int driver_version() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

std::string cause_of(cudaError_t status) {
  if (status != cudaErrorInsufficientDriver && status != cudaErrorCallRequiresNewerDriver &&
      status != cudaErrorUnsupportedPtxVersion) {
    return cudaGetErrorString(status);
  }
  const auto text = [](int version) { return concat(version / 1000, ".", version % 1000 / 10); };
  return concat("the NVIDIA driver is too old: it supports CUDA ", text(driver_version()),
                ", and this build uses CUDA ", text(CUDART_VERSION));
}

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // reported here, so that no later launch takes the blame
  throw Error(Code::gpu_failed, concat("GPU failure while ", action, ": ", cause_of(status)));
}

void use_device(int device) { check(cudaSetDevice(device), "selecting the device"); }

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return {event, cudaEventDestroy};
}

Stream::Stream(int device) : device_(device) {
  use_device(device);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
  event_ = make_event(cudaEventBlockingSync | cudaEventDisableTiming);
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get()), "copying");
}

void Stream::clear(void* device_memory, std::size_t bytes) const {
  check(cudaMemsetAsync(device_memory, 0, bytes, get()), "clearing memory");
}

void Stream::mark() const { check(cudaEventRecord(event_.get(), get()), "queueing a batch"); }

void Stream::wait_for_mark() const { check(cudaEventSynchronize(event_.get()), "working on a batch"); }

Memory::Memory(Side side, std::size_t bytes, Contents contents, const Stream& stream)
    : side_(side), bytes_to_wipe_(contents == Contents::secret ? bytes : 0), stream_(stream) {
  if (bytes == 0) return;
  if (side == Side::device) {
    check(cudaMalloc(&memory_, bytes), "allocating device memory");
  } else {
    check(cudaMallocHost(&memory_, bytes), "allocating pinned memory");
  }
}

// A destructor cannot report, so each step gets a second try. After a fault that ends the context, both
// fail, and device memory is out of reach.
Memory::~Memory() {
  const auto insist = [](auto call) {
    if (call() != cudaSuccess) call();
  };
  insist([this] { return cudaSetDevice(stream_.device()); });
  if (side_ == Side::device && bytes_to_wipe_ != 0)
    insist([this] { return cudaMemsetAsync(memory_, 0, bytes_to_wipe_, stream_.get()); });
  insist([this] { return cudaStreamSynchronize(stream_.get()); });  // a copy may be on its way in, too
  if (side_ == Side::device) {
    cudaFree(memory_);
  } else if (memory_ != nullptr) {
    explicit_bzero(memory_, bytes_to_wipe_);
    cudaFreeHost(memory_);
  }
  cudaGetLastError();  // or this thread's next launch would take the blame
}

std::shared_ptr<void> pin_host_memory(const void* first, std::size_t bytes) {
  void* const memory = const_cast<void*>(first);
  if (cudaHostRegister(memory, bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  return {memory, [](void* pinned) {
            if (cudaHostUnregister(pinned) != cudaSuccess) cudaGetLastError();
          }};
}

}  // namespace falcongpu::gpu
