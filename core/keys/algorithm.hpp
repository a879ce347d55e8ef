// The signature algorithms as users and files know them. Only the batch layer and below need a Degree.
#pragma once

#include <set>

#include "core/base/hash.hpp"
#include "core/keys/degree.hpp"

namespace falcongpu {

struct Algorithm {
  std::string_view name;
  Degree degree;
  HashKind default_hash;
  // The first is written. Then come oqs-provider's padded variant, and BouncyCastle's older number.
  std::array<const char*, 3> oids;

  [[nodiscard]] Sizes sizes() const { return sizes_of(degree); }
  bool operator==(const Algorithm& other) const { return this == &other; }
};

inline constexpr std::array<Algorithm, 2> kAlgorithms = {{
    {"falcon-512", Degree::falcon512, HashKind::sha256, {"1.3.9999.3.11", "1.3.9999.3.16", "1.3.9999.3.6"}},
    {"falcon-1024", Degree::falcon1024, HashKind::sha512, {"1.3.9999.3.14", "1.3.9999.3.19", "1.3.9999.3.9"}},
}};
inline constexpr u32 kLongestSignature = falcon::Params<10>::kLongestBytes;

using Algorithms = std::set<const Algorithm*>;

inline const Algorithm& algorithm_of(Degree degree) { return kAlgorithms[static_cast<std::size_t>(degree)]; }

// Null if there is none.
inline const Algorithm* algorithm_named(std::string_view name) {
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.name == name) return &algorithm;
  }
  return nullptr;
}

inline Algorithms every_algorithm() {
  Algorithms all;
  for (const Algorithm& algorithm : kAlgorithms) all.insert(&algorithm);
  return all;
}

}  // namespace falcongpu
