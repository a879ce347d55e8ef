// A warp owns one item.
#include "core/base/bytes.hpp"
#include "kernels/launch.cuh"
#include "kernels/row_fetcher.hpp"

namespace falcongpu::gpu {
namespace {

// A caller's rows have no room for a stamp. Instead, one byte of their place is set wrong before the copy.
struct Witness {
  const u8* on_device = nullptr;  // null where there was nothing to copy
  u8 value = 0;

  __device__ bool arrived() const { return on_device == nullptr || *on_device == value; }
};

// One array's way to the device.
struct Transfer {
  ByteView from;
  u8* to;

  // Its place has the same alignment as the caller's, which the copy engine is quickest with.
  Transfer(Rows rows, u32 count, u8* free)
      : from(rows.first, std::size_t{count} * rows.stride),
        to(free + (reinterpret_cast<std::uintptr_t>(rows.first) - reinterpret_cast<std::uintptr_t>(free)) %
                      RowFetcher::kAlignment) {}

  [[nodiscard]] Witness spoil_a_byte(u32 random, const Stream& stream) const {
    if (from.empty()) return {};
    const std::size_t at = random % from.size();
    check(cudaMemsetAsync(to + at, from[at] ^ 0xff, 1, stream.get()), "clearing memory");
    return {to + at, from[at]};
  }
};

__global__ void lay_out_kernel(LentRows rows, u32 count, const Item* items, u64* payload, Stamps stamps,
                               std::array<Witness, 2> witnesses) {
  if (lane_index() == 0)
    *stamps.payload = witnesses[0].arrived() && witnesses[1].arrived() ? *stamps.items : 0;
  const u32 row = lane_index() / kWarp;
  if (row >= count) return;
  // Items whose own copy was lost may be an earlier batch's, and must not lead out of the arrays.
  const Item item = items[row];
  if (item.first_word != row * rows.words_per_item()) return;
  if (item.signature_bytes > rows.signatures.stride || item.message_bytes > rows.messages.stride) return;
  rows.lay_out(item, row, payload, lane_index() % kWarp, kWarp);
}

}  // namespace

void RowFetcher::fetch(const LentRows& rows, u32 count, const SlotMemory& host,
                       const SlotMemory& device) const {
  constexpr u32 kBlock = 256;
  std::array<u32, 2> random{};
  fill_random(writable_bytes(random));
  const Transfer signatures(rows.signatures, count, staging_.data());
  const Transfer messages(rows.messages, count, signatures.to + signatures.from.size());
  const std::array witnesses = {signatures.spoil_a_byte(random[0], stream_),
                                messages.spoil_a_byte(random[1], stream_)};
  const auto* const items_end = reinterpret_cast<const u8*>(host.items.data() + count);
  stream_.copy(device.stamps.items, host.stamps.items,
               items_end - reinterpret_cast<const u8*>(host.stamps.items));
  for (const Transfer& each : {signatures, messages})
    stream_.copy(each.to, each.from.data(), each.from.size());
  const LentRows on_device = {{signatures.to, rows.signatures.stride}, {messages.to, rows.messages.stride}};
  kernel("lay out", lay_out_kernel)
      .start(std::size_t{count} * kWarp, {stream_, kBlock}, on_device, count, device.items.data(),
             device.payload.data(), device.stamps, witnesses);
}

}  // namespace falcongpu::gpu
