// The two parameter sets of Falcon round 3 (specification v1.2, table 3.3).
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

inline constexpr u32 kQ = 12289;
inline constexpr int kNonceBytes = 40;
inline constexpr int kNonceWords = kNonceBytes / 8;
inline constexpr int kMaxLogN = 10;
inline constexpr double kSigmaMax = 1.8205;

template <int LogN>
struct Params {
  static_assert(LogN == 9 || LogN == 10);
  static constexpr bool kSmall = LogN == 9;

  static constexpr int kN = 1 << LogN;
  static constexpr int kHalf = kN / 2;  // complex values in a polynomial's FFT form
  // The specification's nine decimals do not pin these doubles down; the known answers do.
  static constexpr double kInverseSigma = kSmall ? 0.006033669668157724 : 0.005938645309533116;
  static constexpr double kSigmaMin = kSmall ? 1.2778336969128337 : 1.298280334344292;
  static constexpr u64 kNormBound = kSmall ? 34034726 : 70265242;  // inclusive, on the squared norm

  static constexpr int kSmallBits = kSmall ? 6 : 5;  // a coefficient of f or g
  static constexpr int kLargeBits = 8;               // a coefficient of F or G
  static constexpr int kPublicBits = 14;

  static constexpr u8 kPublicHeader = LogN;
  static constexpr u8 kSecretHeader = 0x50 + LogN;
  static constexpr u8 kSignatureHeader = 0x30 + LogN;

  static constexpr int kPublicBytes = 1 + kN * kPublicBits / 8;
  static constexpr int kSecretBytes = 1 + kN * (2 * kSmallBits + kLargeBits) / 8;
  static constexpr int kPaddedBytes = kSmall ? 666 : 1280;
  static constexpr int kLongestBytes = kSmall ? 752 : 1462;  // anything longer exceeds the norm bound
};

}  // namespace falcongpu::falcon
