// The tests' own kernels, built from the same source as the product's.
#pragma once

#include <span>

#include "kernels/resources.hpp"
#include "tests/unit/tally.hpp"

namespace falcongpu::test {

u64 bernoulli_disagreements_on_gpu(u32 threads, u32 trials_each);

// For Falcon-512, in 6 GB of device memory. One thread uses it at a time.
class GpuTally {
 public:
  static constexpr u32 kLanes = 1 << 16;

  explicit GpuTally(const TallyKey<9>& key);
  // Up to kLanes.
  void add(std::span<const Signed<9>> items);
  [[nodiscard]] std::vector<double> sums() const;

 private:
  gpu::Stream stream_{0};
  gpu::Memory memory_;
};

enum class Leak : u8 { none, deliberate };

// Has each warp sign under the Falcon-512 key that `key_of_warp` gives it, and returns the cycles that each
// took from the hashed point to the encoded signature.
std::vector<u64> cycles_of_warps(std::span<const falcon::TreeKey<9>> keys, std::span<const u32> key_of_warp,
                                 const falcon::Secret256& fresh, Leak leak);

// Has each warp walk the key's tree with leaves of its own, the next 512 of `inverse_widths` in the order of
// sampling, and returns the cycles that each leaf took. The deliberate leak is a missing sigma_min/sigma.
std::vector<u64> cycles_of_leaves(const falcon::TreeKey<9>& key, std::span<const double> inverse_widths,
                                  const falcon::Secret256& fresh, Leak leak);

}  // namespace falcongpu::test
