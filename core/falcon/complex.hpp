// Complex binary64 arithmetic. The order of operations is fixed, and the build forbids fused multiply-add:
// one input sampled twice with different rounding reveals the key.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

// Real is double, or a CPU vector with one signature per element.
template <class Real>
struct alignas(sizeof(Real) < 16 ? 16 : sizeof(Real)) ComplexOf {
  Real re;
  Real im;
};
using Complex = ComplexOf<double>;

template <class Real>
FG_HD ComplexOf<Real> operator+(const ComplexOf<Real>& a, const ComplexOf<Real>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <class Real>
FG_HD ComplexOf<Real> operator-(const ComplexOf<Real>& a, const ComplexOf<Real>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <class Real, class Factor>
FG_HD ComplexOf<Real> operator*(const ComplexOf<Real>& a, const ComplexOf<Factor>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class Real>
FG_HD ComplexOf<Real> operator*(const ComplexOf<Real>& a, double factor) {
  return {a.re * factor, a.im * factor};
}

// Storage of half the size, for the transform of a vector of integers on its way back to them. The inverse
// transform keeps relative lengths, so each store adds at most 2^-24 of the vector's length to a coefficient.
struct alignas(8) NarrowComplex {
  float re;
  float im;

  FG_HD NarrowComplex& operator=(const Complex& value) {
    re = static_cast<float>(value.re);
    im = static_cast<float>(value.im);
    return *this;
  }
};

FG_HD Complex widened(const NarrowComplex& value) { return {value.re, value.im}; }

template <class Real>
FG_HD ComplexOf<Real> widened(const ComplexOf<Real>& value) {
  return value;
}

template <class Real>
FG_HD ComplexOf<Real> conj(const ComplexOf<Real>& a) {
  return {a.re, -a.im};
}

template <class Real>
FG_HD Real squared_magnitude(const ComplexOf<Real>& a) {
  return a.re * a.re + a.im * a.im;
}

FG_HD Complex operator/(const Complex& a, const Complex& b) {
  return a * (conj(b) * (1.0 / squared_magnitude(b)));
}

// Rounds to nearest, ties to even, without a branch. Past 32 bits the result wraps.
FG_HD i32 round_to_int(double value) { return static_cast<i32>(bits_as<u64>(value + 0x1.8p52)); }

}  // namespace falcongpu::falcon
