#include "core/reference/primitives.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <utility>

namespace falcongpu::reference {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL failed");
}

// The sum high + low, good for about 100 bits; high is that sum rounded to a double.
// Below, std::fma gives the exact rounding error of a product.
struct Precise {
  double high;
  double low = 0;
};

// For |large| >= |small|.
Precise sum_of(double large, double small) { return {large + small, small - ((large + small) - large)}; }

Precise operator*(Precise a, Precise b) {
  const double product = a.high * b.high;
  return sum_of(product, std::fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high);
}

Precise reciprocal(double x) { return {1 / x, std::fma(-1 / x, x, 1) / x}; }

Precise one_minus(Precise a) {
  const Precise difference = sum_of(1, -a.high);
  return sum_of(difference.high, difference.low - a.low);
}

// sin(pi j / 1024) for |j| <= 512, as x (1 - x^2/(2 3) (1 - x^2/(4 5) (1 - ...))).
// The C library's sine would get the last bit wrong in many of them.
double sine(int j) {
  constexpr Precise kPi = {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53};
  const Precise x = kPi * Precise{j / 1024.0};
  Precise series = {1};
  for (int k = 40; k > 0; k -= 2) series = one_minus(x * x * reciprocal(k * (k + 1)) * series);
  return (x * series).high;
}

// Seed bytes 0 to 31 are the key and 32 to 47 the rest of the state. Bytes 48 to 55 start a little-endian
// block counter, which is XORed into the state's last eight bytes.
std::array<std::uint8_t, 64> chacha20_block(const Seed& seed, std::uint64_t number) {
  std::uint64_t counter = number;
  for (int i = 0; i < 8; ++i) counter += std::uint64_t{seed[48 + i]} << (8 * i);
  Seed state = seed;
  for (int i = 0; i < 8; ++i) state[40 + i] ^= static_cast<std::uint8_t>(counter >> (8 * i));

  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  std::array<std::uint8_t, 64> block{};
  int written = 0;
  require(cipher && EVP_EncryptInit_ex(cipher.get(), EVP_chacha20(), nullptr, &state[0], &state[32]) == 1 &&
          EVP_EncryptUpdate(cipher.get(), block.data(), &written, block.data(), 64) == 1);
  return block;
}

}  // namespace

Complex root(std::size_t k, std::size_t n) {
  static const std::vector<Complex> half_circle = [] {
    std::vector<Complex> points(1024);
    for (int j = 0; j < 1024; ++j) points[j] = {sine(512 - j), sine(std::min(j, 1024 - j))};
    return points;
  }();
  return half_circle.at((2 * k + 1) * 1024 / n);
}

Shake256::Shake256(Bytes input) : input_(std::move(input)) {}

std::uint8_t Shake256::next_byte() {
  if (position_ == output_.size()) {  // OpenSSL 3.0 squeezes only once, so start again and ask for more
    output_.resize(2 * output_.size() + 1024);
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    require(hash && EVP_DigestInit_ex(hash.get(), EVP_shake256(), nullptr) == 1 &&
            EVP_DigestUpdate(hash.get(), input_.data(), input_.size()) == 1 &&
            EVP_DigestFinalXOF(hash.get(), output_.data(), output_.size()) == 1);
  }
  return output_[position_++];
}

std::uint8_t RandomStream::next_byte() {
  if (position_ % kBufferBytes == 0) fill_buffer(position_ / 64);
  return buffer_[position_++ % kBufferBytes];
}

// Little-endian. If nine bytes or fewer are left in the buffer, they are skipped.
RandomStream::Bits72 RandomStream::next_72_bits() {
  const std::size_t left = kBufferBytes - position_ % kBufferBytes;
  if (left <= 9) position_ += left;
  std::uint64_t low = 0;
  for (int i = 0; i < 8; ++i) low |= std::uint64_t{next_byte()} << (8 * i);
  return {next_byte(), low};
}

// The eight blocks are interleaved, four bytes at a time.
void RandomStream::fill_buffer(std::uint64_t first_block) {
  for (std::size_t u = 0; u < 8; ++u) {
    const std::array<std::uint8_t, 64> block = chacha20_block(seed_, first_block + u);
    for (std::size_t word = 0; word < 16; ++word)
      std::copy_n(&block[4 * word], 4, &buffer_[32 * word + 4 * u]);
  }
}

}  // namespace falcongpu::reference
