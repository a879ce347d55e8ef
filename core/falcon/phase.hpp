// FG_PHASE says what the rest of a scope computes. It compiles to nothing, except in the copy of the CPU back
// end that `bench` samples.
#pragma once

#include "core/falcon/lane.hpp"

#if defined(FG_PROFILE) && !defined(__CUDACC__) && !defined(FG_SMALL)
#define FG_PHASE(name) const ::falcongpu::InPhase phase(::falcongpu::Phase::name)

namespace falcongpu {

enum class Phase : u8 { rest, fft, keccak, sampler, chacha, ntt, big_integers };

inline constinit thread_local Phase current_phase = Phase::rest;

class InPhase {
 public:
  FG_HD explicit InPhase(Phase phase) : outer_(current_phase) { enter(phase); }
  InPhase(const InPhase&) = delete;
  InPhase& operator=(const InPhase&) = delete;
  FG_HD ~InPhase() { enter(outer_); }

 private:
  static FG_HD void enter(Phase phase) {
    __atomic_store_n(reinterpret_cast<u8*>(&current_phase), static_cast<u8>(phase), __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }

  Phase outer_;
};

}  // namespace falcongpu
#else
#define FG_PHASE(name) static_assert(true)
#endif
