// Reads the rest of a file on a thread of its own, a few buffers ahead of the caller.
#pragma once

#include "core/base/threads.hpp"
#include "core/files/input.hpp"

namespace falcongpu {

class Prefetcher {
 public:
  Prefetcher(const InputFile& input, u64 offset);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  // False if no thread could start for it.
  [[nodiscard]] bool is_running() const { return is_running_; }
  // The next bytes, which last until the next call. There must be some. Throws a FileError.
  ByteView next();

 private:
  static constexpr std::size_t kBufferBytes = std::size_t{512} << 10;
  static constexpr std::size_t kBuffers = 8;

  std::span<u8> buffer(u64 number);
  void read_all();

  const InputFile& input_;
  u64 offset_;
  Bytes ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  u64 filled_ = 0;
  u64 given_ = 0;
  bool abandoned_ = false;
  std::exception_ptr failure_;
  std::future<void> reading_;
  bool is_running_;
};

}  // namespace falcongpu
