// Brings lent rows to the device, and lays them out there as a batch's payload.
#pragma once

#include "core/batch/backend.hpp"
#include "kernels/resources.hpp"

namespace falcongpu::gpu {

class RowFetcher {
 public:
  static constexpr std::size_t kAlignment = 256;

  RowFetcher(const Stream& stream, std::size_t bytes)
      : stream_(stream), staging_(Side::device, bytes + 2 * kAlignment, Contents::public_data, stream) {}

  // Also sends the slot's items. The payload gets their stamp only if the rows arrive too.
  void fetch(const LentRows& rows, u32 count, const SlotMemory& host, const SlotMemory& device) const;

 private:
  const Stream& stream_;
  Memory staging_;
};

}  // namespace falcongpu::gpu
