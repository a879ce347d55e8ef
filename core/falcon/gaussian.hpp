// SamplerZ (algorithm 15).
#pragma once

#include "core/falcon/bernoulli.hpp"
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

inline constexpr int kProposalBytes = 10;  // nine for z0, one for the sign
// A trial that starts before this stays within the stream.
template <int LogN>
inline constexpr int kStreamEnd = kStreamRefills<LogN>* kRefillBytes - kProposalBytes - 8;

// Where a trial starts if the last one ended at `position`: never in the last nine bytes of a refill.
template <class Word>
FG_HD Word next_trial_at(Word position) {
  return (position & (kRefillBytes - 1)) >= kRefillBytes - 9 ? (position | (kRefillBytes - 1)) + 1 : position;
}

template <int LogN, class Reader, class Table = CumulativeTable>
class GaussianSampler {
 public:
  FG_HD explicit GaussianSampler(Reader reader) : reader_(reader) {}

  [[nodiscard]] FG_HD bool ran_out() const { return position_ >= kStreamEnd<LogN>; }

  // Samples the real part, then the imaginary part. One loop serves both, which shortens a warp's wait for
  // its slowest lane. Whether a trial is accepted is public: ccs makes its odds the same for every centre and
  // width.
  FG_HD_CALL_ON_HOST Complex operator()(const Complex& centre, double inverse_sigma) {
    FG_PHASE(sampler);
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
      const int z0 = static_cast<int>(base_sample<Table>(bytes.first_eight, u64{bytes.rest & 0xff}));
      const auto sign = static_cast<int>(bytes.rest >> 8 & 1);
      const Proposal proposal = {sign + (2 * sign - 1) * z0, z0};
      const auto first_byte = static_cast<i32>(bytes.rest >> 16 & 0xff);
      const i32 k =
          rough_threshold<i32>(static_cast<float>(proposal.z), static_cast<float>(z0), rough_fraction, width);
      Decision decision = {1, first_byte < k};
      if (needs_exact_test(k, first_byte)) {
        const double x = exponent_of(proposal, accepted == 0 ? fraction.re : fraction.im, inverse_sigma);
        decision =
            decide_exactly(x, ccs, [this](u32 i) { return reader_.byte_at(position_ + kProposalBytes + i); });
        if (decision.bytes_used > 2) reader_.catch_up();
      }
      position_ = next_trial_at(position_ + kProposalBytes + decision.bytes_used);
      const bool accept = made_public(decision.accepted);
      earlier = accept ? latest : earlier;
      latest = accept ? proposal.z : latest;
      rough_fraction = accept ? rough_second : rough_fraction;
      accepted += accept ? 1 : 0;
    }
    return {whole.re + earlier, whole.im + latest};
  }

 private:
  static FG_HD double round_down(double value) {
    const double nearest = value + 0x1.8p52 - 0x1.8p52;
    return nearest - static_cast<int>(bits_as<u64>(value - nearest + 0.0) >> 63);
  }

  Reader reader_;
  u32 position_ = 0;
};

}  // namespace falcongpu::falcon
