// For AVX-512 alone: eight lanes would not keep up with a processor's SHA instructions.
#include "core/batch/sha2.hpp"
#include "core/cpu/lanes/vectors.hpp"
#include "core/cpu/vector_unit.hpp"

namespace falcongpu::cpu::lanes {
namespace {

constexpr int kLanes = Sha256Group::kLanes;
using Words = Vector<u32, kLanes>;
using Hash = Sha2<u32, Words>;

template <int... Byte>
FG_HD Words load_big_endian(const u8* from, std::integer_sequence<int, Byte...> /*bytes*/) {
  const auto bytes = falcon::load_as<Vector<u8, sizeof(Words)>>(from);
  return falcon::bits_as<Words>(__builtin_shufflevector(bytes, bytes, (Byte ^ 3)...));
}

// Shuffling the rows perfectly four times transposes them.
template <int... Lane>
FG_HD void transpose(Hash::Block& rows, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int kHalf = kLanes / 2;
  FG_UNROLL
  for (int round = 0; round < 4; ++round) {
    Hash::Block mixed;
    FG_UNROLL
    for (int row = 0; row < kHalf; ++row) {
      const Words upper = rows[row];
      const Words lower = rows[row + kHalf];
      mixed[2 * row] = __builtin_shufflevector(upper, lower, (Lane % 2 * kLanes + Lane / 2)...);
      mixed[2 * row + 1] = __builtin_shufflevector(upper, lower, (Lane % 2 * kLanes + Lane / 2 + kHalf)...);
    }
    FG_UNROLL
    for (int row = 0; row < kLanes; ++row) rows[row] = mixed[row];
  }
}

}  // namespace

void sha256_with_avx512(Sha256Group& group) {
  Hash hash;
  const auto blocks = falcon::load_as<Words>(group.blocks);
  Words result[8] = {};
  for (u32 at = 0; at < group.blocks[0]; ++at) {
    Hash::Block block;
    FG_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {  // one that has ended reads along with the longest
      const u8* const message = group.messages[at < group.blocks[lane] ? lane : 0];
      block[lane] = load_big_endian(message + at * Sha256Group::kBlockBytes,
                                    std::make_integer_sequence<int, sizeof(Words)>());
    }
    transpose(block, std::make_integer_sequence<int, kLanes>());
    hash.compress(block);
    FG_UNROLL
    for (int word = 0; word < 8; ++word) result[word] = at < blocks ? hash.state(word) : result[word];
  }
  for (int word = 0; word < 8; ++word) falcon::store_as(group.states[word], result[word]);
}

}  // namespace falcongpu::cpu::lanes
