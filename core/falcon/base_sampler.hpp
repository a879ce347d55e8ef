// BaseSampler (algorithm 12): how many entries of the reverse cumulative table exceed a 72-bit number.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

__extension__ using u128 = unsigned __int128;

// By width: the shorter entries meet a copy of the number saturated to theirs, which takes fewer
// instructions.
struct CumulativeTable {
  struct LongEntry {
    u64 upper;  // all but the lowest byte
    u32 lowest;
  };
  std::array<LongEntry, 5> of_72_bits = {{{0xa3f7f42ed3ac3918, 0x02},
                                          {0x54d32b181f3f7ddb, 0x82},
                                          {0x227dcdd0934829c1, 0xff},
                                          {0x0ad1754377c7994a, 0xe4},
                                          {0x0295846caef33f1f, 0x6f}}};
  std::array<u64, 8> of_64_bits = {0x774ac754ed74bd5f, 0x1024dd542b776ae4, 0x01a1ffdc65ad63da,
                                   0x001f80d88a7b6428, 0x0001c3fdb2040c69, 0x000012cf24d031fb,
                                   0x000000949f8b091f, 0x00000003665da998};
  std::array<u32, 5> of_32_bits = {0x0ebf6ebb, 0x002f5d7e, 0x00007098, 0x000000c6, 0x00000001};
};

FG_HD int base_sample(u64 low, u32 high) {
  constexpr CumulativeTable kTable;
  const u128 whole = u128{high} << 64 | low;
  const u64 short64 = low | (0 - u64{high != 0});
  const u32 short32 = static_cast<u32>(short64) | (0 - u32{short64 >> 32 != 0});
  int count = 0;
  FG_UNROLL
  for (const auto entry : kTable.of_72_bits) count += whole < (u128{entry.upper} << 8 | entry.lowest) ? 1 : 0;
  FG_UNROLL
  for (const u64 entry : kTable.of_64_bits) count += short64 < entry ? 1 : 0;
  FG_UNROLL
  for (const u32 entry : kTable.of_32_bits) count += short32 < entry ? 1 : 0;
  return count;
}

}  // namespace falcongpu::falcon
