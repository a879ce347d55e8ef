// The steps of one signing attempt (algorithm 10).
#pragma once

#include "core/falcon/ff_sampling.hpp"
#include "core/falcon/gaussian.hpp"
#include "core/falcon/results.hpp"
#include "core/falcon/signature_codec.hpp"

namespace falcongpu::falcon {

// Turns FFT(c) into FFT(s2) at the start of `work`, and says whether the stream sufficed.
template <int LogN, class Key, class Reader, class Work, class Block>
FG_HD bool sample_signature(Key key, Reader stream, Work work, Block block) {
  GaussianSampler<LogN, Reader> leaf(stream);
  FourierSampler<LogN, Key, Work, Block, GaussianSampler<LogN, Reader>>(key, work, block, leaf).run();
  return !leaf.ran_out();
}

// Rounds FFT(s2) back to its coefficients, as 16-bit two's complement.
template <int LogN, class Work, class Residues>
FG_HD void round_signature(Work work, Residues s2) {
  inverse_fft<LogN - 1>(work, [s2](int j, const Complex& pair) {
    s2[j] = static_cast<u16>(round_to_int(pair.re));
    s2[j + Params<LogN>::kHalf] = static_cast<u16>(round_to_int(pair.im));
  });
}

// The check after signing also supplies the norm, so s1 is never computed in floating point. Chance exceeds
// the bound now and then, but twice the bound is over 30 standard deviations out: only a fault gets there.
template <int LogN>
FG_HD Outcome outcome_for(u32 size, u64 checked_norm) {
  if (size == 0) return Outcome::retry;
  if (checked_norm <= Params<LogN>::kNormBound) return Outcome::done;
  return checked_norm <= 2 * Params<LogN>::kNormBound ? Outcome::retry : Outcome::fault;
}

}  // namespace falcongpu::falcon
