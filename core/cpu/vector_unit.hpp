// Several signatures at once in a core's vectors, with the instruction set chosen at run time.
#pragma once

#include "core/base/lane_hasher.hpp"
#include "core/cpu/workers.hpp"

namespace falcongpu::cpu {

enum class LaneKeys : u8 {
  shared,  // one tree in the table
  own,     // all in the table, or all travelling
};

struct GroupRoutine {
  u32 lanes;
  LaneKeys keys;
  std::size_t scratch_bytes;  // to be aligned to 64
  // Does items first to first + count - 1, which fit the lanes.
  void (*run)(const Batch& batch, u32 first, u32 count, void* scratch);
};

// Enough for f and g, and for redrawing their last coefficients, but for odds of 2^-58.
template <int LogN>
inline constexpr int kValuesDrawn = (2 << LogN) + 64;

// Their arrays hold a value for each lane, then the next for each lane, and so on.
struct KeyRoutines {
  u32 lanes;
  std::size_t scratch_bytes;  // to be aligned to 64
  // Gives kValuesDrawn coefficients from each lane's seed.
  void (*draw)(const u64* seeds, i32* values);
  // Turns f and g into F and G, which are still to be checked.
  void (*solve)(i32* pairs, void* scratch);
};

struct alignas(64) CacheLine {
  std::array<u8, 64> bytes;
};

struct VectorUnit {
  const char* name;
  PerDegree<GroupRoutine> signers;
  PerDegree<GroupRoutine> verifiers;
  PerDegree<KeyRoutines> key_makers;
};

namespace lanes {
void sha256_with_avx512(Sha256Group& group);
}

extern const VectorUnit kAvx2;
extern const VectorUnit kAvx512;

// Those that this processor runs, the widest last.
const std::vector<const VectorUnit*>& usable_vector_units();

// Null if this processor has nothing faster than OpenSSL.
Sha256Routine usable_sha256_lanes();

// A worker that leaves to `scalar` only the items that have no neighbour to go with.
std::unique_ptr<Worker> with_vectors(const VectorUnit* unit, PerDegree<GroupRoutine> VectorUnit::*routines,
                                     Degree degree, std::unique_ptr<Worker> scalar);

std::unique_ptr<Backend> make_vector_backend(const VectorUnit* unit);

}  // namespace falcongpu::cpu
