#include "core/files/prefetcher.hpp"

namespace falcongpu {

Prefetcher::Prefetcher(const InputFile& input, u64 offset)
    : input_(input),
      offset_(offset),
      ring_(kBuffers * kBufferBytes),
      reading_(start_task([this] { read_all(); })),
      is_running_(has_thread(reading_)) {}

Prefetcher::~Prefetcher() {
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

std::span<u8> Prefetcher::buffer(u64 number) {
  const u64 left = input_.size() - offset_ - number * kBufferBytes;
  return std::span(ring_).subspan(number % kBuffers * kBufferBytes, std::min<u64>(left, kBufferBytes));
}

void Prefetcher::read_all() try {
  for (u64 number = 0; offset_ + number * kBufferBytes < input_.size(); ++number) {
    input_.fill(buffer(number), offset_ + number * kBufferBytes);
    std::unique_lock lock(mutex_);
    ++filled_;
    changed_.notify_all();
    // The caller still holds the last buffer that it was given. Sleeping until half are free spares wake-ups.
    if (filled_ - given_ == kBuffers - 1)
      changed_.wait(lock, [this] { return abandoned_ || filled_ - given_ <= kBuffers / 2; });
    if (abandoned_) return;
  }
} catch (...) {
  const std::lock_guard lock(mutex_);
  failure_ = std::current_exception();
  changed_.notify_all();
}

ByteView Prefetcher::next() {
  std::unique_lock lock(mutex_);
  wait_until(changed_, lock, [this] { return filled_ > given_ || failure_; });
  if (failure_) std::rethrow_exception(failure_);
  if (filled_ - ++given_ == kBuffers / 2) changed_.notify_all();
  return buffer(given_ - 1);
}

}  // namespace falcongpu
