// Two ways for the sampler to read its random stream. Positions only grow, and are public.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

// The eleven bytes that nearly every trial takes.
struct TrialBytes {
  u64 first_eight;
  u32 rest;
};

// A reader may fetch this far past the last byte used.
inline constexpr int kStreamSlack = 256;

FG_HD TrialBytes trial_bytes_at(const u8* aligned, u32 skipped_bytes) {
  std::array<u32, 4> words;
  FG_UNROLL
  for (int i = 0; i < 4; ++i) words[i] = load_as<u32>(aligned + 4 * i);
  const auto shifted = [&](int i) {
    return static_cast<u32>((u64{words[i + 1]} << 32 | words[i]) >> (8 * skipped_bytes));
  };
  return {u64{shifted(1)} << 32 | shifted(0), shifted(2)};
}

// For a CPU, whose cache holds the whole stream.
struct DirectReader {
  const u8* stream;

  [[nodiscard]] FG_HD TrialBytes trial_at(u32 position) const {
    return trial_bytes_at(stream + position / 4 * 4, position % 4);
  }
  // Within 18 bytes of the last trial's start.
  [[nodiscard]] FG_HD u32 byte_at(u32 position) const { return stream[position]; }
  static FG_HD void catch_up() {}
};

// For a GPU, where some lane of the warp would miss the cache in every trial. Each lane keeps the next
// stretch of its stream in a ring on chip, and tops it up in the background.
class RingReader {
 public:
  static constexpr u32 kRing = 128;
  static constexpr u32 kChunk = 16;
  static constexpr u32 kBytes = kRing + kChunk;  // the first chunk is repeated at the end

  // Both are aligned to 16; `ring` is kBytes of shared memory.
  FG_HD RingReader(const u8* stream, u8* ring) : stream_(stream), ring_(ring) {
    while (requested_ < kRing) request_piece();
    end_group();
    wait_for_groups<0>();
  }

  FG_HD TrialBytes trial_at(u32 position) {
    if (requested_ + kPiece <= position + kRing) request_piece();
    end_group();
    wait_for_groups<kTrialsAhead>();
    return trial_bytes_at(ring_ + position % kRing / 4 * 4, position % 4);
  }

  // Within 18 bytes of the last trial's start. A trial that reads on moves faster than trial_at allows for,
  // so everything requested is waited for here.
  [[nodiscard]] FG_HD u32 byte_at(u32 position) const { return ring_[position % kRing]; }
  static FG_HD void catch_up() { wait_for_groups<0>(); }

 private:
  static constexpr u32 kPiece = 32;
  // A piece is requested with at least kRing - kPiece - 27 bytes to go. A trial looks 18 bytes ahead and
  // moves on by 11, or once in a refill by 20.
  static constexpr int kTrialsAhead = (kRing - kPiece - 20 - 18) / 11;

  FG_HD void request_piece() {
    const u32 place = requested_ % kRing;
    FG_UNROLL
    for (u32 offset = 0; offset < kPiece; offset += kChunk) copy_chunk(place + offset, requested_ + offset);
    if (place == 0) copy_chunk(kRing, requested_);
    requested_ += kPiece;
  }

  FG_HD void copy_chunk(u32 place, u32 position) const {
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<u32>(__cvta_generic_to_shared(ring_ + place));
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(stream_ + position)
                 : "memory");
#else
    for (u32 i = 0; i < kChunk; i += 4) store_as(ring_ + place + i, load_as<u32>(stream_ + position + i));
#endif
  }

  static FG_HD void end_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
  }

  template <int StillPending>
  static FG_HD void wait_for_groups() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(StillPending) : "memory");
#endif
  }

  const u8* stream_;
  u8* ring_;
  u32 requested_ = 0;
};

}  // namespace falcongpu::falcon
