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

// Layers of the transform, on values held in registers.
struct FftLayers {
  template <class AnyPass, class Values>
  FG_HD void operator()(const AnyPass& pass, Values& values) const {
    pass.template run<false, 2>(values, [](auto& a, auto& b, int root, int) { merge(a, b, twiddle(root)); });
  }
};

// Their inverse, but for a factor of 2 each.
struct InverseFftLayers {
  template <class AnyPass, class Values>
  FG_HD void operator()(const AnyPass& pass, Values& values) const {
    pass.template run<true, 2>(values, [](auto& a, auto& b, int root, int) {
      const auto difference = a - b;
      a = a + b;
      b = difference * conj(twiddle(root));
    });
  }
};

// Takes the 2^LogSize values that load(j) gives through layers First to End - 1, into `out`.
template <int LogSize, int First = 0, int End = LogSize, class Load, class Buffer>
FG_HD void fft(Load load, Buffer out) {
  FG_PHASE(fft);
  constexpr int kLayers = fft_pass_layers(End - First);
  Pass<LogSize, First, kLayers>::sweep(load, FftLayers{}, writer_of(out));
  if constexpr (First + kLayers < End) fft<LogSize, First + kLayers, End>(reader_of(out), out);
}

// One value as the first layers leave it, to the bit. It repeats its neighbours' work, but stores nothing.
template <int LogSize, int Layers, class Load>
FG_HD Complex after_fft_layers(Load load, int place) {
  if constexpr (Layers == 0) {
    return load(place);
  } else {
    constexpr int kSpan = 1 << (LogSize - Layers);
    const Complex root = twiddle((1 << Layers) + place / (2 * kSpan)) * ((place & kSpan) == 0 ? 1.0 : -1.0);
    return after_fft_layers<LogSize, Layers - 1>(load, place & ~kSpan) +
           after_fft_layers<LogSize, Layers - 1>(load, place | kSpan) * root;
  }
}

// Undoes the first Left layers, gives each pair of coefficients to store(j, value), and spoils `buffer`.
template <int LogSize, int Left = LogSize, class Buffer, class Store>
FG_HD void inverse_fft(Buffer buffer, Store store) {
  FG_PHASE(fft);
  constexpr int kLayers = fft_pass_layers(Left);
  using ThisPass = Pass<LogSize, Left - kLayers, kLayers>;
  const auto load = [buffer](int place) { return widened(buffer[place]); };
  if constexpr (Left == kLayers) {
    const auto scaled = [&store](int j, const auto& value) { store(j, value * (1.0 / (1 << LogSize))); };
    ThisPass::sweep(load, InverseFftLayers{}, scaled);
  } else {
    ThisPass::sweep(load, InverseFftLayers{}, writer_of(buffer));
    inverse_fft<LogSize, Left - kLayers>(buffer, store);
  }
}

template <int LogN, class Integers>
FG_HD auto pair_reader(Integers coefficients) {
  return [coefficients](int j) {
    return Complex{static_cast<double>(coefficients[j]),
                   static_cast<double>(coefficients[j + (1 << (LogN - 1))])};
  };
}

template <int LogN, class Integers, class Buffer>
FG_HD void fft_of_integers(Integers coefficients, Buffer out) {
  fft<LogN - 1>(pair_reader<LogN>(coefficients), out);
}

}  // namespace falcongpu::falcon
