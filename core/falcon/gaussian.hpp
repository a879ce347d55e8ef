// SamplerZ with BaseSampler, ApproxExp and BerExp (algorithms 12 to 15).
#pragma once

#include "core/falcon/chacha.hpp"
#include "core/falcon/complex.hpp"
#include "core/falcon/params.hpp"
#include "core/falcon/stream_reader.hpp"

namespace falcongpu::falcon {

// An attempt gets a stream of fixed length, over four standard deviations more than it needs on average.
// One that runs out is retried; the number of trials is independent of the samples, so that adds no bias.
template <int LogN>
inline constexpr int kStreamRefills = LogN == 9 ? 42 : 81;
template <int LogN>
inline constexpr int kStreamBlocks = kStreamRefills<LogN>* kRefillBlocks;
template <int LogN>
inline constexpr int kStreamBytes = kStreamRefills<LogN>* kRefillBytes + kStreamSlack;

__extension__ using u128 = unsigned __int128;

inline constexpr double kInverseTwiceSigmaMaxSquared = 0.15086504887537272;

// How many entries of the reverse cumulative table exceed the 72-bit number high:low.
FG_HD int base_sample(u64 low, u32 high) {
  struct Entry {
    u64 upper;  // all but the lowest byte
    u32 lowest;
  };
  constexpr std::array<Entry, 5> kLong = {{{0xa3f7f42ed3ac3918, 0x02},
                                           {0x54d32b181f3f7ddb, 0x82},
                                           {0x227dcdd0934829c1, 0xff},
                                           {0x0ad1754377c7994a, 0xe4},
                                           {0x0295846caef33f1f, 0x6f}}};
  constexpr std::array<u64, 8> kBelow63Bits = {0x774ac754ed74bd5f, 0x1024dd542b776ae4, 0x01a1ffdc65ad63da,
                                               0x001f80d88a7b6428, 0x0001c3fdb2040c69, 0x000012cf24d031fb,
                                               0x000000949f8b091f, 0x00000003665da998};
  constexpr std::array<u32, 5> kBelow31Bits = {0x0ebf6ebb, 0x002f5d7e, 0x00007098, 0x000000c6, 0x00000001};

  // Short entries meet a copy saturated to their width, which takes fewer instructions.
  const u128 whole = u128{high} << 64 | low;
  const u64 short64 = low | (0 - u64{high != 0});
  const u32 short32 = static_cast<u32>(short64) | (0 - u32{short64 >> 32 != 0});
  int count = 0;
  FG_UNROLL
  for (const Entry entry : kLong) count += whole < (u128{entry.upper} << 8 | entry.lowest) ? 1 : 0;
  FG_UNROLL
  for (const u64 entry : kBelow63Bits) count += short64 < entry ? 1 : 0;
  FG_UNROLL
  for (const u32 entry : kBelow31Bits) count += short32 < entry ? 1 : 0;
  return count;
}

FG_HD u64 multiply_high(u64 a, u64 b) {
#if defined(__CUDA_ARCH__)
  return __umul64hi(a, b);
#else
  return static_cast<u64>(u128{a} * b >> 64);
#endif
}

// About 2^64 ccs exp(-x), for x >= 0 and ccs < 1, to the bit as BerExp defines it.
FG_HD u64 acceptance_threshold(double x, double ccs) {
  constexpr std::array<u64, 13> kPolynomial = {
      0x00000004741183a3, 0x00000036548cfc06, 0x0000024fdcbf140a, 0x0000171d939de045, 0x0000d00cf58f6f84,
      0x000680681cf796e3, 0x002d82d8305b0fea, 0x011111110e066fd0, 0x0555555555070f00, 0x155555555581ff00,
      0x400000000002b400, 0x7fffffffffff4800, 0x8000000000000000};
  const auto fixed_point = [](double fraction) {
    return static_cast<u64>(static_cast<i64>(fraction * 0x1p63)) << 1;
  };
  const auto halvings = static_cast<i32>(x * 1.4426950408889634);
  const u64 remainder = fixed_point(x - halvings * 0.6931471805599453);
  u64 sum = 0;
  FG_UNROLL
  for (const u64 coefficient : kPolynomial) sum = coefficient - multiply_high(remainder, sum);
  const i32 capped = (halvings | (63 - halvings) >> 31) & 63;
  return ((multiply_high(fixed_point(ccs), sum) << 1) - 1) >> capped;
}

// A proposal z = sign + (2 sign - 1) z0, for a centre `fraction` above an integer.
struct Proposal {
  int z;
  int z0;
};

struct Decision {
  u32 bytes_used;
  bool accepted;
};

FG_HD double exponent_of(Proposal proposal, double fraction, double inverse_sigma) {
  const double distance = proposal.z - fraction;
  return distance * distance * (inverse_sigma * inverse_sigma * 0.5) -
         (proposal.z0 * proposal.z0) * kInverseTwiceSigmaMaxSquared;
}

// BerExp, where random(i) gives its i-th byte. The loop goes on with odds of 1 in 256 whatever the threshold
// is, so it may branch.
template <class Random>
FG_HD Decision decide_exactly(double x, double ccs, Random random) {
  const u64 threshold = acceptance_threshold(x, ccs);
  u32 used = 0;
  int gap = 0;
  do {
    gap = static_cast<int>(random(used)) - static_cast<int>(threshold >> (56 - 8 * used) & 0xff);
    ++used;
  } while (gap == 0 && used < 8);
  return {used, gap < 0};
}

// A leaf's constants in single precision.
struct RoughWidth {
  float half_inverse_variance;
  float scale;  // 256 ccs

  FG_HD RoughWidth(double inverse_sigma, double ccs)
      : half_inverse_variance(static_cast<float>(inverse_sigma * inverse_sigma * 0.5)),
        scale(static_cast<float>(256 * ccs)) {}
};

// An integer k such that the exact threshold's first byte is k - 1 or k.
//
// That holds if the estimate of 256 ccs exp(-x) is off by less than 1/2 before rounding. With y = x/16, the
// cubic falls short of exp(-y) by at most y^4/24, so its 16th power by at most (2/3) y^4 exp(-15y) < 6.2e-5.
// Capping x at 8 adds exp(-8) < 3.4e-4, and single precision less than 1e-4, as neither term of x exceeds
// 111. Times 256, that is below 0.13.
FG_HD u32 rough_threshold(Proposal proposal, float fraction, RoughWidth width) {
  const float distance = static_cast<float>(proposal.z) - fraction;
  const float x =
      distance * distance * width.half_inverse_variance -
      static_cast<float>(proposal.z0 * proposal.z0) * static_cast<float>(kInverseTwiceSigmaMaxSquared);
  // Floats order as their bits do; a mask keeps compilers from branching.
  const i32 excess = bits_as<i32>(x) & ~(bits_as<i32>(x) >> 31);
  const i32 over = excess - bits_as<i32>(8.0F);
  const float y = bits_as<float>(bits_as<i32>(8.0F) + (over & over >> 31)) * 0.0625F;
  float power = (1.0F - y) + y * y * (0.5F - y * (1.0F / 6));
  FG_UNROLL
  for (int squaring = 0; squaring < 4; ++squaring) power *= power;
  return bits_as<u32>(power * width.scale + 0x1p23F) & 0x1ff;
}

// The first random byte leaves the trial open if it is k - 1 or k. Counting modulo 256 makes the odds of
// that exactly 2 in 256, so the branch tells nothing about the centre or the width.
FG_HD bool needs_exact_test(u32 k, u32 first_byte) { return ((k - first_byte) & 0xff) <= 1; }

template <int LogN, class Reader>
class GaussianSampler {
 public:
  FG_HD explicit GaussianSampler(Reader reader) : reader_(reader) {}

  [[nodiscard]] FG_HD bool ran_out() const { return position_ >= kEnd; }

  // Samples the real part, then the imaginary part. One loop serves both, which shortens a warp's wait for
  // its slowest lane. Whether a trial is accepted is public by design (specification 3.9.3).
  FG_HD Complex operator()(const Complex& centre, double inverse_sigma) {
    const double ccs = inverse_sigma * Params<LogN>::kSigmaMin;
    const RoughWidth width(inverse_sigma, ccs);
    const Complex whole = {round_down(centre.re), round_down(centre.im)};
    const Complex fraction = centre - whole;
    const auto rough_second = static_cast<float>(fraction.im);
    auto rough_fraction = static_cast<float>(fraction.re);
    int earlier = 0;
    int latest = 0;
    int accepted = 0;
    while (accepted < 2 && !ran_out()) {
      const TrialBytes bytes = reader_.trial_at(position_);
      const int z0 = base_sample(bytes.first_eight, bytes.rest & 0xff);
      const auto sign = static_cast<int>(bytes.rest >> 8 & 1);
      const Proposal proposal = {sign + (2 * sign - 1) * z0, z0};
      const u32 first_byte = bytes.rest >> 16 & 0xff;
      const u32 k = rough_threshold(proposal, rough_fraction, width);
      Decision decision = {1, first_byte < k};
      if (needs_exact_test(k, first_byte)) {
        const double x = exponent_of(proposal, accepted == 0 ? fraction.re : fraction.im, inverse_sigma);
        decision =
            decide_exactly(x, ccs, [this](u32 i) { return reader_.byte_at(position_ + kProposalBytes + i); });
        if (decision.bytes_used > 2) reader_.catch_up();
      }
      advance(kProposalBytes + decision.bytes_used);
      const bool accept = decision.accepted;
      earlier = accept ? latest : earlier;
      latest = accept ? proposal.z : latest;
      rough_fraction = accept ? rough_second : rough_fraction;
      accepted += accept ? 1 : 0;
    }
    return {whole.re + earlier, whole.im + latest};
  }

 private:
  static constexpr u32 kProposalBytes = 10;  // nine for z0, one for the sign
  // A trial that starts before this stays within the stream.
  static constexpr u32 kEnd = kStreamRefills<LogN> * kRefillBytes - kProposalBytes - 8;

  static FG_HD double round_down(double value) {
    const double nearest = value + 0x1.8p52 - 0x1.8p52;
    return nearest - static_cast<int>(bits_as<u64>(value - nearest + 0.0) >> 63);
  }

  // A proposal never starts in the last nine bytes of a refill.
  FG_HD void advance(u32 bytes) {
    position_ += bytes;
    if (position_ % kRefillBytes >= kRefillBytes - 9) position_ = (position_ | (kRefillBytes - 1)) + 1;
  }

  Reader reader_;
  u32 position_ = 0;
};

}  // namespace falcongpu::falcon
