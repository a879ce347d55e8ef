#include "kernels/resources.hpp"

#include <cstring>

#include "core/base/error.hpp"

namespace falcongpu::gpu {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // reported here, so that no later launch takes the blame
  throw Error(concat("GPU failure while ", action, ": ", cudaGetErrorString(status)),
              "check the card with nvidia-smi, or use --backend cpu");
}

void use_device(int device) { check(cudaSetDevice(device), "selecting the device"); }

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
        "creating an event");
  event_.reset(event);
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get()), "copying");
}

void Stream::clear(void* device_memory, std::size_t bytes) const {
  check(cudaMemsetAsync(device_memory, 0, bytes, get()), "clearing memory");
}

void Stream::mark() const { check(cudaEventRecord(event_.get(), get()), "queueing a batch"); }

void Stream::wait_for_mark() const { check(cudaEventSynchronize(event_.get()), "working on a batch"); }

DeviceMemory::DeviceMemory(std::size_t bytes, Contents contents, const Stream& stream)
    : bytes_to_wipe_(contents == Contents::secret ? bytes : 0), stream_(stream.get()) {
  if (bytes != 0) check(cudaMalloc(&memory_, bytes), "allocating device memory");
}

// After a device fault these calls fail too, and nothing more can be done from here.
DeviceMemory::~DeviceMemory() {
  if (bytes_to_wipe_ != 0) cudaMemsetAsync(memory_, 0, bytes_to_wipe_, stream_);
  cudaStreamSynchronize(stream_);
  cudaFree(memory_);
}

PinnedMemory::PinnedMemory(std::size_t bytes, Contents contents, const Stream& stream)
    : bytes_to_wipe_(contents == Contents::secret ? bytes : 0), stream_(stream.get()) {
  check(cudaMallocHost(&memory_, bytes), "allocating pinned memory");
}

PinnedMemory::~PinnedMemory() {
  cudaStreamSynchronize(stream_);  // a copy may still be on its way in
  explicit_bzero(memory_, bytes_to_wipe_);
  cudaFreeHost(memory_);
}

}  // namespace falcongpu::gpu
