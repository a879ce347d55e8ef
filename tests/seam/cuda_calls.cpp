// The kinds: cuda, where any call fails; garble, where a copy flips a bit; drop, where one does nothing; and
// stale, where memory is not cleared. driver:N stands for a driver too old to use, of CUDA version N, or for
// none if N is 0.
#include <cuda_runtime_api.h>
#include <execinfo.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tests/seam/seam.hpp"

namespace {

std::mutex mutex;
std::map<void*, std::size_t> allocations;

// A run on a GPU is slow to start, so a call counts once for each chain of callers that reaches it.
bool is_new_place() {
  static std::mutex guard;
  static std::set<std::array<void*, 5>> seen;
  std::array<void*, 5> callers{};
  backtrace(callers.data(), callers.size());
  const std::lock_guard lock(guard);
  return seen.insert(callers).second;
}

bool fails(const char* call) {
  if (!seam::is_armed("cuda") || !is_new_place() || !seam::strikes("cuda")) return false;
  seam::log("failed", call);
  return true;
}

void dump_allocation(const void* memory, std::size_t bytes) {
  std::vector<char> copy(bytes);
  if (cudaMemcpy(copy.data(), memory, bytes, cudaMemcpyDefault) != cudaSuccess) std::abort();
  seam::dump(copy.data(), bytes);
  std::fill(copy.begin(), copy.end(), 0);
}

cudaError_t note(cudaError_t status, void* memory, std::size_t bytes) {
  const std::lock_guard lock(mutex);
  if (status == cudaSuccess) {
    allocations[memory] = bytes;
    seam::log("allocated");
  }
  return status;
}

void forget(void* memory) {
  const std::lock_guard lock(mutex);
  if (memory == nullptr) return;
  if (seam::is_dumping()) dump_allocation(memory, allocations.at(memory));
  allocations.erase(memory);
  seam::log("freed");
}

}  // namespace

void seam::flip_on_device(void* byte, unsigned char bits) {
  unsigned char value = 0;
  cudaDeviceSynchronize();
  cudaMemcpy(&value, byte, 1, cudaMemcpyDefault);
  value ^= bits;
  cudaMemcpy(byte, &value, 1, cudaMemcpyDefault);
  cudaDeviceSynchronize();
}

void seam::dump_device_memory() {
  const std::lock_guard lock(mutex);
  for (const auto& [memory, bytes] : allocations) dump_allocation(memory, bytes);
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define FG_OR_FAIL(name, ...) (fails(#name) ? cudaErrorUnknown : __real_##name(__VA_ARGS__))

FG_WRAP(cudaError_t, cudaGetDeviceCount, int* count) {
  if (!seam::is_armed("driver")) return FG_OR_FAIL(cudaGetDeviceCount, count);
  seam::log("struck", "driver");
  return cudaErrorInsufficientDriver;
}
FG_WRAP(cudaError_t, cudaDriverGetVersion, int* version) {
  if (!seam::is_armed("driver")) return __real_cudaDriverGetVersion(version);
  *version = std::atoi(std::getenv("FALCONGPU_FAULT") + std::strlen("driver:"));
  return cudaSuccess;
}
FG_WRAP(cudaError_t, cudaGetDevice, int* device) { return FG_OR_FAIL(cudaGetDevice, device); }
FG_WRAP(cudaError_t, cudaSetDevice, int device) { return FG_OR_FAIL(cudaSetDevice, device); }
FG_WRAP(cudaError_t, cudaGetLastError, void) { return FG_OR_FAIL(cudaGetLastError); }
#if CUDART_VERSION >= 13000  // before, a macro renamed it
FG_WRAP(cudaError_t, cudaGetDeviceProperties, cudaDeviceProp* properties, int device) {
  return FG_OR_FAIL(cudaGetDeviceProperties, properties, device);
}
#endif
FG_WRAP(cudaError_t, cudaDeviceGetAttribute, int* value, cudaDeviceAttr name, int device) {
  return FG_OR_FAIL(cudaDeviceGetAttribute, value, name, device);
}
FG_WRAP(cudaError_t, cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute name, int value) {
  return FG_OR_FAIL(cudaFuncSetAttribute, kernel, name, value);
}
FG_WRAP(cudaError_t, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel,
        int threads, std::size_t shared, unsigned flags) {
  return FG_OR_FAIL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, kernel, threads, shared,
                    flags);
}
FG_WRAP(cudaError_t, cudaMemGetInfo, std::size_t* free, std::size_t* total) {
  return FG_OR_FAIL(cudaMemGetInfo, free, total);
}
FG_WRAP(cudaError_t, cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags) {
  return FG_OR_FAIL(cudaStreamCreateWithFlags, stream, flags);
}
FG_WRAP(cudaError_t, cudaStreamSynchronize, cudaStream_t stream) {
  return FG_OR_FAIL(cudaStreamSynchronize, stream);
}
FG_WRAP(cudaError_t, cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags) {
  return FG_OR_FAIL(cudaEventCreateWithFlags, event, flags);
}
FG_WRAP(cudaError_t, cudaEventRecord, cudaEvent_t event, cudaStream_t stream) {
  return FG_OR_FAIL(cudaEventRecord, event, stream);
}
FG_WRAP(cudaError_t, cudaEventSynchronize, cudaEvent_t event) {
  return FG_OR_FAIL(cudaEventSynchronize, event);
}
FG_WRAP(cudaError_t, cudaMemsetAsync, void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (seam::strikes("stale")) return cudaSuccess;
  return FG_OR_FAIL(cudaMemsetAsync, memory, value, bytes, stream);
}

FG_WRAP(cudaError_t, cudaMemcpyAsync, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
        cudaStream_t stream) {
  if (seam::strikes("drop")) return cudaSuccess;
  const cudaError_t status = FG_OR_FAIL(cudaMemcpyAsync, to, from, bytes, kind, stream);
  if (seam::strikes("garble")) seam::flip_on_device(static_cast<char*>(to) + bytes * 3 / 4, 0x10);
  return status;
}

FG_WRAP(cudaError_t, cudaMalloc, void** memory, std::size_t bytes) {
  const cudaError_t status = FG_OR_FAIL(cudaMalloc, memory, bytes);
  seam::note_allocation(*memory, bytes, true);
  return note(status, *memory, bytes);
}

FG_WRAP(cudaError_t, cudaMallocHost, void** memory, std::size_t bytes) {
  const cudaError_t status = FG_OR_FAIL(cudaMallocHost, memory, bytes);
  return note(status, *memory, bytes);
}

FG_WRAP(cudaError_t, cudaFree, void* memory) {
  forget(memory);
  return __real_cudaFree(memory);
}

FG_WRAP(cudaError_t, cudaFreeHost, void* memory) {
  forget(memory);
  return __real_cudaFreeHost(memory);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
