// SamplerZ's loop for W signatures at once. A lane that has both its samples idles until the others do.
#pragma once

#include "core/cpu/lanes/vectors.hpp"
#include "core/falcon/gaussian.hpp"

namespace falcongpu::cpu::lanes {

template <int LogN, int W>
class Sampler {
 public:
  using Real = Vector<double, W>;
  using Value = falcon::ComplexOf<Real>;

  // One stream after another.
  explicit Sampler(const u8* streams) : streams_(streams) {}

  [[nodiscard]] bool ran_out(int lane) const { return position_[lane] >= falcon::kStreamEnd<LogN>; }

  __attribute__((noinline, flatten)) Value operator()(const Value& centre, double inverse_sigma) {
    FG_PHASE(sampler);
    const double ccs = inverse_sigma * falcon::Params<LogN>::kSigmaMin;
    const falcon::RoughWidth width(inverse_sigma, ccs);
    const Value whole = {round_down(centre.re), round_down(centre.im)};
    const Value fraction = centre - whole;
    const auto rough_first = convert<float>(fraction.re);
    const auto rough_second = convert<float>(fraction.im);
    Int earlier{};
    Int latest{};
    Int accepted{};
    Int position = position_;
    Int ahead = position;  // as if no lane stopped, so that a trial need not wait for the last one's verdict
    for (Int active = position < falcon::kStreamEnd<LogN>; lanes_set(active) != 0;
         active = (accepted < 2) & (position < falcon::kStreamEnd<LogN>)) {
      const auto at = [&](int lane) { return streams_ + lane * falcon::kStreamBytes<LogN> + ahead[lane]; };
      const Word low = gather<u64, W>([&](int lane) { return falcon::load_as<u64>(at(lane)); });
      const Int rest = gather<i32, W>([&](int lane) { return falcon::load_as<i32>(at(lane) + 8); });
      const Int z0 = convert<i32>(falcon::base_sample(low, convert<u64>(convert<u32>(rest & 0xff))));
      const Int sign = rest >> 8 & 1;
      const Int z = (z0 ^ (sign - 1)) + 1;  // -z0, or z0 + 1
      const Int first_byte = rest >> 16 & 0xff;
      const Int k = falcon::rough_threshold<Int>(convert<float>(z), convert<float>(z0),
                                                 accepted == 0 ? rough_first : rough_second, width);
      Int accept = first_byte < k;
      Int used = Int{} + 1;
      for (u32 open = lanes_set(falcon::needs_exact_test(k, first_byte) & active); open != 0;
           open &= open - 1) {
        const int lane = std::countr_zero(open);
        const double x = falcon::exponent_of(
            {z[lane], z0[lane]}, (accepted[lane] == 0 ? fraction.re : fraction.im)[lane], inverse_sigma);
        const falcon::Decision decision =
            falcon::decide_exactly(x, ccs, [&](u32 i) { return at(lane)[falcon::kProposalBytes + i]; });
        accept[lane] = -static_cast<i32>(decision.accepted);
        used[lane] = static_cast<i32>(decision.bytes_used);
      }
      ahead = falcon::next_trial_at(ahead + falcon::kProposalBytes + used);
      ahead = ahead < falcon::kStreamEnd<LogN> ? ahead : falcon::kStreamEnd<LogN>;
      position = active ? ahead : position;
      accept = falcon::made_public(accept) & active;  // as in GaussianSampler
      earlier = accept ? latest : earlier;
      latest = accept ? z : latest;
      accepted -= accept;
    }
    position_ = position;
    return {whole.re + convert<double>(earlier), whole.im + convert<double>(latest)};
  }

 private:
  using Int = Vector<i32, W>;
  using Word = Vector<u64, W>;

  static Real round_down(Real value) {
    const Real nearest = value + 0x1.8p52 - 0x1.8p52;
    return value < nearest ? nearest - 1 : nearest;
  }

  const u8* streams_;
  Int position_{};
};

}  // namespace falcongpu::cpu::lanes
