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

Witness send(Rows rows, u32 count, u8* to, u32 random, const Stream& stream) {
  const std::size_t bytes = std::size_t{count} * rows.stride;
  if (bytes == 0) return {};
  const std::size_t at = random % bytes;
  const u8 value = rows.first[at];
  check(cudaMemsetAsync(to + at, value ^ 0xff, 1, stream.get()), "clearing memory");
  stream.copy(to, rows.first, bytes);
  return {to + at, value};
}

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

void RowFetcher::fetch(const LentRows& on_host, u32 count, const Item* items, u64* payload,
                       Stamps stamps) const {
  constexpr u32 kBlock = 256;
  std::array<u32, 2> random{};
  fill_random(writable_bytes(random));
  u8* const signatures = staging_.data();
  u8* const messages = signatures + std::size_t{count} * on_host.signatures.stride;
  const std::array witnesses = {send(on_host.signatures, count, signatures, random[0], stream_),
                                send(on_host.messages, count, messages, random[1], stream_)};
  const LentRows on_device = {{signatures, on_host.signatures.stride}, {messages, on_host.messages.stride}};
  kernel("lay out", lay_out_kernel)
      .start(std::size_t{count} * kWarp, {stream_, kBlock}, on_device, count, items, payload, stamps,
             witnesses);
}

}  // namespace falcongpu::gpu
