// Brings lent rows to the device, and lays them out there as a batch's payload.
#pragma once

#include "core/batch/lent_rows.hpp"
#include "kernels/resources.hpp"

namespace falcongpu::gpu {

class RowFetcher {
 public:
  RowFetcher(const Stream& stream, std::size_t bytes)
      : stream_(stream), staging_(Side::device, bytes, Contents::public_data, stream) {}

  // The batch's items must be on their way. The payload gets their stamp only if both copies arrive.
  void fetch(const LentRows& on_host, u32 count, const Item* items, u64* payload, Stamps stamps) const;

 private:
  const Stream& stream_;
  Memory staging_;
};

}  // namespace falcongpu::gpu
