// Owners for what CUDA hands out. Memory is wiped before it goes back.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/falcon/lane.hpp"

namespace falcongpu::gpu {

// The latest CUDA that the driver supports, as in CUDART_VERSION; 0 without a driver.
int driver_version();
// CUDA's words, or both versions where the driver is too old.
std::string cause_of(cudaError_t status);

// Throws an Error that names the action and CUDA's reason.
void check(cudaError_t status, std::string_view action);

// CUDA's current device belongs to the thread, so every entry into the back end starts here.
void use_device(int device);

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;
Event make_event(unsigned flags);

class Stream {
 public:
  explicit Stream(int device);
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] int device() const { return device_; }

  void copy(void* to, const void* from, std::size_t bytes) const;
  void clear(void* device_memory, std::size_t bytes) const;
  // Marks the end of the work queued so far, and sleeps until the mark is reached.
  void mark() const;
  void wait_for_mark() const;
  void finish() const {
    mark();
    wait_for_mark();
  }

 private:
  int device_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  Event event_{nullptr, cudaEventDestroy};
};

enum class Contents : u8 { public_data, secret };

enum class Side : u8 { device, pinned_host };

// The stream must outlive the memory, and be the last to use it.
class Memory {
 public:
  Memory(Side side, std::size_t bytes, Contents contents, const Stream& stream);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  [[nodiscard]] u8* data() const { return static_cast<u8*>(memory_); }

 private:
  void* memory_ = nullptr;
  Side side_;
  std::size_t bytes_to_wipe_;
  const Stream& stream_;
};

// Lets every device copy straight from ordinary memory. Null if CUDA will not, as with a read-only mapping.
std::shared_ptr<void> pin_host_memory(const void* first, std::size_t bytes);

// Cuts one allocation into aligned arrays. With no base it only measures.
class Carver {
 public:
  explicit Carver(u8* base = nullptr) : base_(base) {}

  template <class T>
  T* take(std::size_t count) {
    constexpr std::size_t kAlignment = 256;
    T* const first = base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + used_);
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return first;
  }

  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  u8* base_;
  std::size_t used_ = 0;
};

}  // namespace falcongpu::gpu
