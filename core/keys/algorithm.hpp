// The signature algorithms as users and files know them. Only the batch layer and below need a Degree.
#pragma once

#include <set>

#include "core/base/hash.hpp"
#include "core/keys/degree.hpp"

namespace falcongpu {

enum class Family : u8 { falcon, ed25519, unknown };

struct Algorithm {
  std::string_view name;
  Family family;
  HashKind default_hash;
  // The first is written. Then come oqs-provider's padded variant, and two older numbers.
  std::array<std::string_view, 4> oids = {};
  Degree degree = {};  // Falcon's only

  [[nodiscard]] bool is_falcon() const { return family == Family::falcon; }
  [[nodiscard]] Sizes sizes() const { return sizes_of(degree); }
  bool operator==(const Algorithm& other) const { return this == &other; }
};

inline constexpr std::array<Algorithm, 3> kAlgorithms = {{
    {"falcon-512",
     Family::falcon,
     HashKind::sha256,
     {"1.3.9999.3.11", "1.3.9999.3.16", "1.3.9999.3.6", "1.3.9999.3.1"},
     Degree::falcon512},
    {"falcon-1024",
     Family::falcon,
     HashKind::sha512,
     {"1.3.9999.3.14", "1.3.9999.3.19", "1.3.9999.3.9", "1.3.9999.3.4"},
     Degree::falcon1024},
    {"ed25519", Family::ed25519, HashKind::sha256, {"1.3.101.112"}},
}};
inline constexpr const Algorithm& kEd25519 = kAlgorithms.back();
// That of a line by a stranger, perhaps from a later version. No key has it.
inline constexpr Algorithm kUnknownAlgorithm = {"unknown", Family::unknown, HashKind::sha256};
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

inline Algorithms every_falcon() {
  return {&algorithm_of(Degree::falcon512), &algorithm_of(Degree::falcon1024)};
}

}  // namespace falcongpu
