// What the specification takes as given: complex numbers, roots of unity, SHAKE256 and random bits.
// It leaves their details open, but a signature's bytes depend on them. These are the known answers' choices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace falcongpu::reference {

using Bytes = std::vector<std::uint8_t>;

// Binary64, rounded after every operation. std::complex does not promise an order of operations.
struct Complex {
  double re = 0;
  double im = 0;
};

inline Complex conj(Complex a) { return {a.re, -a.im}; }
inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator*(Complex a, double x) { return {a.re * x, a.im * x}; }
inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline Complex operator/(Complex a, Complex b) { return a * (conj(b) * (1 / (b.re * b.re + b.im * b.im))); }

// Root k of x^n + 1, which is exp(i pi (2k + 1) / n), correctly rounded. For k < n/2 and n <= 1024.
Complex root(std::size_t k, std::size_t n);

class Shake256 {
 public:
  explicit Shake256(Bytes input);

  std::uint8_t next_byte();

 private:
  Bytes input_;
  Bytes output_;
  std::size_t position_ = 0;
};

using Seed = std::array<std::uint8_t, 56>;

// The sampler's random bits: ChaCha20, in buffers of eight blocks. It never runs out.
class RandomStream {
 public:
  struct Bits72 {
    std::uint8_t high;
    std::uint64_t low;
  };

  explicit RandomStream(const Seed& seed) : seed_(seed) {}

  std::uint8_t next_byte();
  Bits72 next_72_bits();
  // Bytes read or skipped so far.
  [[nodiscard]] std::size_t position() const { return position_; }

 private:
  static constexpr std::size_t kBufferBytes = 512;

  void fill_buffer(std::uint64_t first_block);

  Seed seed_;
  std::array<std::uint8_t, kBufferBytes> buffer_{};
  std::size_t position_ = 0;
};

}  // namespace falcongpu::reference
