// A parameter set chosen at run time.
#pragma once

#include <optional>

#include "core/falcon/params.hpp"

namespace falcongpu {

enum class Degree : u8 { falcon512, falcon1024 };
inline constexpr std::array kDegrees = {Degree::falcon512, Degree::falcon1024};

template <class T>
struct PerDegree {
  std::array<T, kDegrees.size()> values{};
  T& operator[](Degree degree) { return values[static_cast<std::size_t>(degree)]; }
  const T& operator[](Degree degree) const { return values[static_cast<std::size_t>(degree)]; }
};

// Calls a lambda of the form []<int LogN>() { ... }.
template <class Function>
decltype(auto) with_degree(Degree degree, Function function) {
  if (degree == Degree::falcon512) return function.template operator()<9>();
  return function.template operator()<10>();
}

struct Sizes {
  u32 public_key;
  u32 secret_key;
  u32 padded_signature;
  u32 longest_signature;
};

inline Sizes sizes_of(Degree degree) {
  return with_degree(degree, []<int LogN>() {
    using P = falcon::Params<LogN>;
    return Sizes{P::kPublicBytes, P::kSecretBytes, P::kPaddedBytes, P::kLongestBytes};
  });
}

// The degree that the first byte of a key or signature gives, where its upper half is `kind`.
inline std::optional<Degree> degree_in_header(u8 header, u8 kind) {
  if (header == kind + 9) return Degree::falcon512;
  if (header == kind + 10) return Degree::falcon1024;
  return std::nullopt;
}

inline constexpr u8 kPublicKind = 0x00;
inline constexpr u8 kSignatureKind = 0x30;
inline constexpr u8 kSecretKind = 0x50;

}  // namespace falcongpu
