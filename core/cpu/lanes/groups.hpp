// Signing W items that share a key, and verifying any W. Keccak, ChaCha20, the FFT, the tree walk and the NTT
// are the shared templates on vectors. A group that is not full repeats its last item.
#pragma once

#include <algorithm>

#include "core/batch/sign_stages.hpp"
#include "core/batch/verify_stages.hpp"
#include "core/cpu/lanes/decoder.hpp"
#include "core/cpu/lanes/hashes.hpp"
#include "core/cpu/lanes/keys.hpp"
#include "core/cpu/lanes/residues.hpp"
#include "core/cpu/lanes/sampler.hpp"
#include "core/cpu/vector_unit.hpp"

namespace falcongpu::cpu::lanes {

// What the check after signing shares with verification. The NTT's words are half as wide as Keccak's, so it
// may take the items of two sets of hashes.
template <int LogN, int HashLanes, int W = HashLanes>
struct Checker {
  static constexpr int kN = falcon::Params<LogN>::kN;
  using Residues = falcon::Strided<u16, W>;
  using Word = Vector<u32, W>;

  std::array<Word, kN> products;
  std::array<u16, 2 * kN * W> residues;  // the points, a pair of values to a word, then room for s2
  Hashes<HashLanes> hashes;
  std::array<Draws<LogN>, W> draws;
  Decoder<LogN, W> decoder;

  Residues of_lane(int lane) { return {residues.data() + lane}; }
  // Not yet reduced.
  [[nodiscard]] Word draw(int j) const {
    return falcon::load_as<Word>(&residues[(j & ~1) * W]) >> (j & 1) * 16 & 0xffff;
  }
  [[nodiscard]] Vector<i32, W> point(int j) const { return convert<i32>(falcon::reduce(draw(j))); }

  template <class InputOf>
  void hash_to_points(InputOf input_of) {
    FG_ROLLED
    for (int first = 0; first < W; first += HashLanes) {
      hashes.absorb([&](int lane) { return input_of(first + lane); });
      hashes.squeeze(&draws[first]);
    }
    FG_ROLLED
    for (int j = 0; j < kN; j += 2) {
      falcon::store_as(&residues[j * W], gather<u32, W>([&](int lane) {
        return falcon::load_as<u32>(&draws[lane].values[j]);
      }));
    }
  }

  // Leaves each lane's s2 in `products`, and says which are canonical.
  template <class StagesOf>
  std::array<bool, W> decode(StagesOf stages_of) {
    FG_ROLLED
    for (int lane = 0; lane < W; ++lane)
      decoder.load(lane, stages_of(lane).signature(), stages_of(lane).signature_size());
    decoder.run([this](int j, Vector<i32, W> s2) { products[j] = convert<u32>(s2); });
    std::array<bool, W> decoded;
    FG_ROLLED
    for (int lane = 0; lane < W; ++lane) {
      const auto stages = stages_of(lane);
      decoded[lane] =
          decoder.vouches_for(lane) ||
          falcon::decode_signature<LogN>(stages.signature(), stages.signature_size(),
                                         [&](int j, i32 s2) { products[j][lane] = static_cast<u32>(s2); });
    }
    return decoded;
  }

  // As signature_norm, handing each lane's to its stages.
  template <class StagesOf, class Multiplier>
  void conclude(StagesOf stages_of, Multiplier multiplier) {
    using falcon::kQ;
    const std::array<bool, W> decoded = decode(stages_of);
    Word norm{};
    Word overflow{};  // each square is below 2^26, so a sum cannot wrap without passing 2^31
    const auto add_square = [&](Vector<i32, W> value) {
      norm += convert<u32>(value * value);
      overflow |= norm;
    };
    const auto s2 = [&](int j) {
      const auto value = convert<i32>(products[j]);
      add_square(value);
      return convert<u32>(value + (value >> 31 & i32{kQ}));
    };
    falcon::multiply_mod_q<LogN>(s2, multiplier, products.data(), [&](int j, Word s2_h) {
      add_square(convert<i32>(falcon::reduce(draw(j) + (8 * kQ + kQ / 2) - s2_h)) - i32{kQ / 2});
    });
    FG_ROLLED
    for (int lane = 0; lane < W; ++lane)
      stages_of(lane).conclude(decoded[lane] ? norm[lane] | (overflow[lane] & 1U << 31)
                                             : falcon::kUndecodable);
  }
};

struct SharedMultiplier {
  const u16* h;
  falcon::Factor operator[](int j) const { return falcon::factor_of(h[j]); }
};

template <class Word>
struct OwnMultipliers {
  const Word* h;
  falcon::LaneFactors<Word> operator[](int j) const { return {h[j]}; }
};

inline constexpr auto item_of_lane = [](u32 first, u32 count, int lane) __attribute__((always_inline)) {
  return first + (static_cast<u32>(lane) < count ? static_cast<u32>(lane) : count - 1);
};

template <int LogN, int W>
struct VerifyScratch {
  static constexpr int kN = falcon::Params<LogN>::kN;

  Checker<LogN, W / 2, W> checker;
  std::array<Vector<u32, W>, kN> multipliers;  // where the lanes' keys differ

  template <class StagesOf>
  void prepare_travelling_keys(StagesOf stages_of) {
    FG_ROLLED
    for (int lane = 0; lane < W; ++lane) stages_of(lane).decode_key();
    FG_ROLLED
    for (int j = 0; j < kN; ++j)
      multipliers[j] = convert<u32>(falcon::load_as<Vector<u16, W>>(&checker.residues[(kN + j) * W]));
    falcon::prepare_public_key<LogN>(multipliers.data());
  }

  template <class StagesOf>
  void gather_loaded_keys(StagesOf stages_of) {
    std::array<const u16*, W> keys;
    FG_ROLLED
    for (int lane = 0; lane < W; ++lane) keys[lane] = stages_of(lane).public_key();
    FG_ROLLED
    for (int j = 0; j < kN; j += 2) {
      const auto pairs = gather<u32, W>([&](int lane) { return falcon::load_as<u32>(keys[lane] + j); });
      multipliers[j] = pairs & 0xffff;
      multipliers[j + 1] = pairs >> 16;
    }
  }
};

template <int LogN, int W>
__attribute__((flatten)) void verify_group(const Batch& batch, u32 first, u32 count, void* memory) {
  auto& scratch = *static_cast<VerifyScratch<LogN, W>*>(memory);
  auto& checker = scratch.checker;
  const auto stages_of = [&](int lane) {
    return VerifyStages<LogN, falcon::Strided<u16, W>>(batch, item_of_lane(first, count, lane),
                                                       {checker.of_lane(lane), nullptr});
  };
  checker.hash_to_points([&](int lane) { return stages_of(lane).to_hash(); });
  const u32 key = batch.items[first].key;
  if (key == kKeyInPayload) {
    scratch.prepare_travelling_keys(stages_of);
  } else if (std::all_of(batch.items + first, batch.items + first + count,
                         [key](const Item& item) { return item.key == key; })) {
    return checker.conclude(stages_of, SharedMultiplier{stages_of(0).public_key()});
  } else {
    scratch.gather_loaded_keys(stages_of);
  }
  checker.conclude(stages_of, OwnMultipliers<Vector<u32, W>>{scratch.multipliers.data()});
}

// Here the lanes are one signature's blocks, in words half as wide as a double.
template <int LogN, int W>
FG_HD void write_stream(const falcon::SamplerSeed& seed, u8* stream) {
  constexpr int kBlocks = falcon::kStreamBlocks<LogN>;
  int block = 0;
  for (; block + 2 * W <= kBlocks; block += 2 * W)
    falcon::write_stream_block<Vector<u32, 2 * W>>(seed, block, stream);
  if constexpr (kBlocks % (2 * W) != 0)
    falcon::write_stream_block<Vector<u32, falcon::kRefillBlocks>>(seed, block, stream);
}

template <int LogN, int W>
struct SignScratch {
  using Value = typename Sampler<LogN, W>::Value;

  std::array<Value, falcon::kSamplingValues<LogN>> work;
  std::array<Value, falcon::kBlockSize> block;
  std::array<u8, W * falcon::kStreamBytes<LogN>> streams;
  Checker<LogN, W> checker;
  std::array<AttemptState, W> states;
};

template <int LogN, int W>
__attribute__((flatten)) void sign_group(const Batch& batch, u32 first, u32 count, void* memory) {
  using Scratch = SignScratch<LogN, W>;
  using Value = typename Scratch::Value;
  constexpr int kHalf = falcon::Params<LogN>::kHalf;
  auto& scratch = *static_cast<Scratch*>(memory);
  Checker<LogN, W>& checker = scratch.checker;
  const auto stages_of = [&](int lane) {
    return SignStages<LogN, W>(batch, item_of_lane(first, count, lane),
                               {{}, {}, checker.of_lane(lane), &scratch.states[lane]});
  };

  Hashes<W>& hashes = checker.hashes;
  hashes.derive([&](int lane) { return stages_of(lane).nonce_input(); });
  FG_ROLLED
  for (int lane = 0; lane < W; ++lane) stages_of(lane).take_nonce(hashes.of_lane[lane]);
  checker.hash_to_points([&](int lane) { return stages_of(lane).for_signing(); });
  hashes.derive([&](int lane) { return stages_of(lane).seed_input(hashes.of_lane[lane]); });
  FG_ROLLED
  for (int lane = 0; lane < W; ++lane) {
    stages_of(lane).take_seed(hashes.of_lane[lane]);
    write_stream<LogN, W>(scratch.states[lane].seed, &scratch.streams[lane * falcon::kStreamBytes<LogN>]);
  }

  const auto point_pair = [&checker](int j) {
    return Value{convert<double>(checker.point(j)), convert<double>(checker.point(j + kHalf))};
  };
  Value* const work = scratch.work.data();
  falcon::fft<LogN - 1, 0, falcon::kOuterLayers<LogN>>(point_pair, work);
  Sampler<LogN, W> sampler(scratch.streams.data());
  falcon::sample_lattice<LogN>(
      stages_of(0).shared_tree(),
      falcon::SamplingMemory<Value*, Value*, Value*>{work, scratch.block.data(), work}, sampler);
  const auto store_rounded = [&checker](int j, Vector<double, W> value) {  // public as in round_signature
    falcon::store_as(&checker.residues[(2 * kHalf + j) * W],
                     falcon::made_public(convert<u16>(falcon::bits_as<Vector<u64, W>>(value + 0x1.8p52))));
  };
  falcon::inverse_fft<LogN - 1, falcon::kOuterLayers<LogN>>(work, [&](int j, const Value& pair) {
    store_rounded(j, pair.re);
    store_rounded(j + kHalf, pair.im);
  });

  FG_ROLLED
  for (int lane = 0; lane < W; ++lane) {
    scratch.states[lane].stream_sufficed = !sampler.ran_out(lane);
    stages_of(lane).compress();
  }
  checker.hash_to_points([&](int lane) { return stages_of(lane).for_checking(); });
  checker.conclude(stages_of, SharedMultiplier{stages_of(0).public_key()});
}

template <int W>
constexpr VectorUnit make_unit(const char* name) {
  return {name,
          {{{{W, LaneKeys::shared, sizeof(SignScratch<9, W>), sign_group<9, W>},
             {W, LaneKeys::shared, sizeof(SignScratch<10, W>), sign_group<10, W>}}}},
          {{{{2 * W, LaneKeys::own, sizeof(VerifyScratch<9, 2 * W>), verify_group<9, 2 * W>},
             {2 * W, LaneKeys::own, sizeof(VerifyScratch<10, 2 * W>), verify_group<10, 2 * W>}}}},
          {{{key_routines<9, W>(), key_routines<10, W>()}}}};
}

}  // namespace falcongpu::cpu::lanes
