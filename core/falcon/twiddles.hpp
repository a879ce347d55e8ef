// The FFT's roots of unity, correctly rounded. The C library's sine and cosine are not, so the compiler
// works them out in double-double arithmetic.
#pragma once

#include "core/falcon/complex.hpp"
#include "core/falcon/params.hpp"

namespace falcongpu::falcon {

namespace twiddle_detail {

// high + low, where high is the nearest double to the sum.
struct Wide {
  double high;
  double low;
};

constexpr Wide exact_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

constexpr double upper_bits(double a) { return a * 134217729.0 - (a * 134217729.0 - a); }

constexpr Wide operator+(Wide a, Wide b) {
  const Wide sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + a.low + b.low);
}

constexpr Wide operator*(Wide a, Wide b) {
  const double a1 = upper_bits(a.high);
  const double b1 = upper_bits(b.high);
  const double a0 = a.high - a1;
  const double b0 = b.high - b1;
  const double product = a.high * b.high;
  const double error = ((a1 * b1 - product) + a1 * b0 + a0 * b1) + a0 * b0;
  return exact_sum(product, error + a.high * b.low + a.low * b.high);
}

inline constexpr int kCount = 1 << kMaxLogN;
using Table = std::array<Complex, kCount>;

constexpr Table make_table() {
  // The cosine and sine of pi / 1024.
  constexpr Wide kCos = {0x1.ffff621621d02p-1, -0x1.6acfcebc82813p-56};
  constexpr Wide kSin = {0x1.921f8becca4bap-9, 0x1.2ba407bcab5b2p-63};
  constexpr Wide kMinusSin = {-kSin.high, -kSin.low};
  Table table{};
  Wide cos = {1, 0};
  Wide sin = {0, 0};
  for (int step = 0; step <= kCount / 4; ++step) {
    const auto put = [&table](int angle, double re, double im) {
      if (angle < kCount) table[reverse_bits(angle, kMaxLogN)] = {re, im};
    };
    put(step, cos.high, sin.high);
    put(kCount / 2 - step, sin.high, cos.high);
    put(kCount / 2 + step, -sin.high, cos.high);
    put(kCount - step, -cos.high, sin.high);
    const Wide next_cos = cos * kCos + sin * kMinusSin;
    sin = sin * kCos + cos * kSin;
    cos = next_cos;
  }
  return table;
}

#if defined(__CUDACC__)
static __constant__ const Table kDeviceTable = make_table();
#endif
inline constexpr Table kTable = make_table();

}  // namespace twiddle_detail

// exp(i pi r / 1024), where r is `index` with its ten bits reversed.
FG_HD Complex twiddle(int index) {
#if defined(__CUDA_ARCH__)
  return twiddle_detail::kDeviceTable[index];
#else
  return twiddle_detail::kTable[index];
#endif
}

}  // namespace falcongpu::falcon
