// The FFT over x^n + 1. A real polynomial enters as n/2 complex values, p[j] + i p[j + n/2].
#pragma once

#include "core/falcon/butterflies.hpp"
#include "core/falcon/twiddles.hpp"

namespace falcongpu::falcon {

// mergefft, in place: the even and odd parts' values become the whole's at a root and at its negative.
template <class Value>
FG_HD void merge(Value& even, Value& odd, const Complex& root) {
  const Value turned = odd * root;
  odd = even - turned;
  even = even + turned;
}

// splitfft, in place: the inverse of merge.
template <class Value>
FG_HD void split(Value& at_root, Value& at_negative, const Complex& root) {
  const Value difference = at_root - at_negative;
  at_root = (at_root + at_negative) * 0.5;
  at_negative = difference * conj(root) * 0.5;
}

// Sixteen complex values are as many as a GPU thread's registers hold with ease.
FG_HD constexpr int fft_pass_layers(int layers_left) {
  const int passes = (layers_left + 3) / 4;
  return passes == 0 ? 0 : (layers_left + passes - 1) / passes;
}

// Transforms the 2^LogSize values that load(j) gives into `out`.
template <int LogSize, int First = 0, class Load, class Buffer>
FG_HD void fft(Load load, Buffer out) {
  constexpr int kLayers = fft_pass_layers(LogSize - First);
  const auto work = [](const auto& pass, auto& values) {
    pass.template run<false, 2>(values, [](auto& a, auto& b, int root, int) { merge(a, b, twiddle(root)); });
  };
  Pass<LogSize, First, kLayers>::sweep(load, work, writer_of(out));
  if constexpr (First + kLayers < LogSize) fft<LogSize, First + kLayers>(reader_of(out), out);
}

// Gives each pair of coefficients to store(j, value), and spoils `buffer`.
template <int LogSize, int Left = LogSize, class Buffer, class Store>
FG_HD void inverse_fft(Buffer buffer, Store store) {
  constexpr int kLayers = fft_pass_layers(Left);
  const auto work = [](const auto& pass, auto& values) {
    pass.template run<true, 2>(values, [](auto& a, auto& b, int root, int) {
      const auto difference = a - b;
      a = a + b;
      b = difference * conj(twiddle(root));
    });
  };
  using ThisPass = Pass<LogSize, Left - kLayers, kLayers>;
  if constexpr (Left == kLayers) {
    const auto scaled = [&store](int j, const auto& value) { store(j, value * (1.0 / (1 << LogSize))); };
    ThisPass::sweep(reader_of(buffer), work, scaled);
  } else {
    ThisPass::sweep(reader_of(buffer), work, writer_of(buffer));
    inverse_fft<LogSize, Left - kLayers>(buffer, store);
  }
}

template <int LogN, class Integers, class Buffer>
FG_HD void fft_of_integers(Integers coefficients, Buffer out) {
  const auto pair = [coefficients](int j) {
    return Complex{static_cast<double>(coefficients[j]),
                   static_cast<double>(coefficients[j + (1 << (LogN - 1))])};
  };
  fft<LogN - 1>(pair, out);
}

}  // namespace falcongpu::falcon
