// Falcon signing and verification as the specification (round 3, version 1.2) writes them: one function for
// each algorithm, under the specification's name and number. Key generation is left out.
//
// This code is written to be read. It is slow, it does not run in constant time and it wipes nothing, so the
// program does not link it. It shares no code with the fast back ends, and the tests hold them to its bytes.
//
// Falcon in brief. The private key is four polynomials with small coefficients and f G - g F = q. The public
// key is h = g / f mod q. A message hashes to a polynomial c, and a signature is a short pair (s1, s2) with
// s1 + s2 h = c mod q, of which only s2 is sent. The rows of B = [[g, -f], [G, -F]] span the lattice of pairs
// with s1 + s2 h = 0 mod q, so the signer finds a lattice point near (c, 0) and takes the difference.
// That point is drawn from a Gaussian. Any near point would verify, but a biased choice leaks B.
//
// Sign and Verify are at the end. Comments that start with "Beyond the specification" mark the places where
// the known answers settle something that the specification leaves open or writes differently.
#include "core/reference/falcon.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numbers>
#include <utility>

namespace falcongpu::reference {
namespace {

using std::int64_t;
using std::size_t;
using std::uint64_t;

// ---- Parameters (table 3.3)

constexpr int64_t q = 12289;
constexpr double kSigmaMax = 1.8205;

// Beyond the specification: it gives the two widths to nine decimals, which is too few to fix a double.
constexpr std::array<Parameters, 2> kParameterSets = {{
    {.log_n = 9,
     .inverse_sigma = 0.006033669668157724,
     .sigma_min = 1.2778336969128337,
     .bound = 34034726,
     .padded_bytes = 666,
     .fg_bits = 6},
    {.log_n = 10,
     .inverse_sigma = 0.005938645309533116,
     .sigma_min = 1.298280334344292,
     .bound = 70265242,
     .padded_bytes = 1280,
     .fg_bits = 5},
}};

// ---- Polynomials with integer coefficients

int64_t mod_q(int64_t x) { return (x % q + q) % q; }

// The residue that is nearest to zero.
int64_t centred(int64_t x) { return mod_q(x + q / 2) - q / 2; }

// The schoolbook product, with x^n = -1.
Polynomial product(const Polynomial& a, const Polynomial& b) {
  const size_t n = a.size();
  Polynomial c(n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n - i; ++j) c[i + j] += a[i] * b[j];
    for (size_t j = n - i; j < n; ++j) c[i + j - n] -= a[i] * b[j];
  }
  return c;
}

int64_t squared_norm(const Polynomial& a) {
  int64_t sum = 0;
  for (const int64_t coefficient : a) sum += coefficient * coefficient;
  return sum;
}

// By Fermat's little theorem, this is x^(q - 2).
int64_t inverse_mod_q(int64_t x) {
  int64_t power = 1;
  for (int64_t exponent = q - 2; exponent > 0; exponent /= 2, x = mod_q(x * x)) {
    if (exponent % 2 == 1) power = mod_q(power * x);
  }
  return power;
}

// a / b mod q, or nothing if b has no inverse. Modulo q, x^n + 1 has n roots, the odd powers of some w.
// So this evaluates a and b at each root, divides the values, and interpolates: the NTT, by its definition.
std::optional<Polynomial> quotient_mod_q(const Polynomial& a, const Polynomial& b) {
  constexpr size_t kOrder = 2048;  // of 7 modulo q
  std::array<int64_t, kOrder> power_of_7 = {1};
  for (size_t i = 1; i < kOrder; ++i) power_of_7[i] = mod_q(7 * power_of_7[i - 1]);

  const size_t n = a.size();
  const int64_t inverse_n = inverse_mod_q(static_cast<int64_t>(n));
  Polynomial c(n);
  for (size_t k = 0; k < n; ++k) {
    const size_t e = (2 * k + 1) * (kOrder / 2 / n);  // root k is 7^e
    int64_t a_value = 0;
    int64_t b_value = 0;
    for (size_t j = 0; j < n; ++j) {
      a_value += a[j] * power_of_7[e * j % kOrder];
      b_value += b[j] * power_of_7[e * j % kOrder];
    }
    if (mod_q(b_value) == 0) return std::nullopt;
    const int64_t c_value = mod_q(mod_q(a_value) * inverse_mod_q(mod_q(b_value)));
    for (size_t j = 0; j < n; ++j) c[j] += c_value * power_of_7[(kOrder - e) * j % kOrder];
  }
  for (int64_t& coefficient : c) coefficient = mod_q(coefficient * inverse_n);
  return c;
}

// ---- Polynomials in Fourier form, where arithmetic goes value by value

template <class Operation>
Fourier pointwise(Fourier a, const Fourier& b, Operation operation) {
  for (size_t k = 0; k < a.size(); ++k) a[k] = operation(a[k], b[k]);
  return a;
}

Fourier operator+(const Fourier& a, const Fourier& b) { return pointwise(a, b, std::plus{}); }
Fourier operator-(const Fourier& a, const Fourier& b) { return pointwise(a, b, std::minus{}); }
Fourier operator*(const Fourier& a, const Fourier& b) { return pointwise(a, b, std::multiplies{}); }
Fourier operator/(const Fourier& a, const Fourier& b) { return pointwise(a, b, std::divides{}); }
Fourier operator*(const Fourier& a, double x) { return a * Fourier(a.size(), Complex{x}); }

// The specification's a*.
Fourier adjoint(Fourier a) {
  for (Complex& value : a) value = conj(value);
  return a;
}

using Pair = std::pair<Fourier, Fourier>;

// Algorithm 1. Gives f0 and f1, of half the degree, with f(x) = f0(x^2) + x f1(x^2).
// If root k is z, then root k + n/2 is -z, and z^2 is root k of the half degree.
Pair splitfft(const Fourier& f) {
  const size_t n = f.size();
  Fourier f0(n / 2);
  Fourier f1(n / 2);
  for (size_t k = 0; k < n / 2; ++k) {
    f0[k] = (f[k] + f[k + n / 2]) * 0.5;
    f1[k] = (f[k] - f[k + n / 2]) * conj(root(k, n)) * 0.5;
  }
  return {f0, f1};
}

// Algorithm 2, the inverse of splitfft.
Fourier mergefft(const Pair& halves) {
  const auto& [f0, f1] = halves;
  const size_t n = 2 * f0.size();
  Fourier f(n);
  for (size_t k = 0; k < n / 2; ++k) {
    f[k] = f0[k] + f1[k] * root(k, n);
    f[k + n / 2] = f0[k] - f1[k] * root(k, n);
  }
  return f;
}

Fourier FFT(const Polynomial& f) {
  if (f.size() == 1) return {Complex{static_cast<double>(f[0])}};
  Polynomial even;
  Polynomial odd;
  for (size_t i = 0; i < f.size(); ++i) (i % 2 == 0 ? even : odd).push_back(f[i]);
  return mergefft({FFT(even), FFT(odd)});
}

// Rounds each coefficient to the nearest integer.
Polynomial invFFT(const Fourier& f) {
  if (f.size() == 1) return {std::llround(f[0].re)};
  const auto [f0, f1] = splitfft(f);
  const Polynomial even = invFFT(f0);
  const Polynomial odd = invFFT(f1);
  Polynomial coefficients(f.size());
  for (size_t i = 0; i < f.size(); ++i) coefficients[i] = (i % 2 == 0 ? even : odd)[i / 2];
  return coefficients;
}

// ---- The Falcon tree

// A self-adjoint matrix of two rows: G10 is the adjoint of G01.
struct Gram {
  Fourier G00, G01, G11;
};

struct Decomposition {
  Fourier L10, D00, D11;
};

// Algorithm 8, LDL*. Writes G as L D L*, with L = [[1, 0], [L10, 1]] and D diagonal.
// Beyond the specification: its L10 = G10 / G00 and D11 = G11 - L10 L10* G00 would round differently.
Decomposition LDL(const Gram& G) {
  const Fourier ratio = G.G01 / G.G00;
  return {.L10 = adjoint(ratio), .D00 = G.G00, .D11 = G.G11 - ratio * adjoint(G.G01)};
}

// Algorithm 9, ffLDL*. Splits each entry of D into a Gram matrix of half the degree, and decomposes that.
Tree ffLDL(const Gram& G) {
  const auto [L10, D00, D11] = LDL(G);
  if (L10.size() == 2) return {L10, {Tree{.leaf = D00[0].re}, Tree{.leaf = D11[0].re}}};
  const auto [d00, d01] = splitfft(D00);
  const auto [d10, d11] = splitfft(D11);
  return {L10, {ffLDL({d00, d01, d00}), ffLDL({d10, d11, d10})}};
}

// The last step of Keygen (algorithm 4): each leaf becomes a width, sigma' = sigma / sqrt(leaf).
// Says whether they are all in the range that SamplerZ is right for.
// Beyond the specification: a leaf holds 1 / sigma'.
bool normalise(Tree& T, const Parameters& parameters) {
  if (!T.children.empty())
    return normalise(T.children[0], parameters) && normalise(T.children[1], parameters);
  T.leaf = std::sqrt(T.leaf) * parameters.inverse_sigma;
  return parameters.sigma_min < 1 / T.leaf && 1 / T.leaf < kSigmaMax;
}

// ---- Sampling

// Algorithm 12. Draws z0 >= 0 from half a Gaussian of width sigma_max.
int BaseSampler(RandomStream& random) {
  // Table 3.1: entry i is 2^72 times the probability that z0 > i.
  constexpr std::array<RandomStream::Bits72, 18> kRCDT = {{
      {0xa3, 0xf7f42ed3ac391802},
      {0x54, 0xd32b181f3f7ddb82},
      {0x22, 0x7dcdd0934829c1ff},
      {0x0a, 0xd1754377c7994ae4},
      {0x02, 0x95846caef33f1f6f},
      {0x00, 0x774ac754ed74bd5f},
      {0x00, 0x1024dd542b776ae4},
      {0x00, 0x01a1ffdc65ad63da},
      {0x00, 0x001f80d88a7b6428},
      {0x00, 0x0001c3fdb2040c69},
      {0x00, 0x000012cf24d031fb},
      {0x00, 0x000000949f8b091f},
      {0x00, 0x00000003665da998},
      {0x00, 0x000000000ebf6ebb},
      {0x00, 0x00000000002f5d7e},
      {0x00, 0x0000000000007098},
      {0x00, 0x00000000000000c6},
      {0x00, 0x0000000000000001},
  }};
  const RandomStream::Bits72 u = random.next_72_bits();
  int z0 = 0;
  for (const auto& [high, low] : kRCDT) z0 += std::pair(u.high, u.low) < std::pair(high, low) ? 1 : 0;
  return z0;
}

// floor(2^63 x), for 0 <= x < 1. Beyond the specification: an x that rounding left just below 0 wraps around.
uint64_t fixed_point(double x) {
  return static_cast<uint64_t>(static_cast<int64_t>(x * 0x1p63)) % (uint64_t{1} << 63);
}

// (a b) >> 63, by long multiplication in base 2^32.
uint64_t fixed_product(uint64_t a, uint64_t b) {
  constexpr uint64_t kBase = uint64_t{1} << 32;
  const uint64_t low = (a % kBase) * (b % kBase);
  const uint64_t cross = (a / kBase) * (b % kBase) + low / kBase;
  const uint64_t middle = (a % kBase) * (b / kBase) + cross % kBase;
  const uint64_t high = (a / kBase) * (b / kBase) + cross / kBase + middle / kBase;
  return (high << 1) + ((middle % kBase) >> 31);
}

// Algorithm 13. About 2^63 ccs exp(-x), for 0 <= x <= ln 2 and 0 <= ccs < 1.
uint64_t ApproxExp(double x, double ccs) {
  constexpr std::array<uint64_t, 13> C = {
      0x00000004741183a3, 0x00000036548cfc06, 0x0000024fdcbf140a, 0x0000171d939de045, 0x0000d00cf58f6f84,
      0x000680681cf796e3, 0x002d82d8305b0fea, 0x011111110e066fd0, 0x0555555555070f00, 0x155555555581ff00,
      0x400000000002b400, 0x7fffffffffff4800, 0x8000000000000000};
  uint64_t y = C[0];
  for (size_t u = 1; u < C.size(); ++u) y = C[u] - fixed_product(fixed_point(x), y);
  return fixed_product(fixed_point(ccs), y);
}

// Algorithm 14. True with probability about ccs exp(-x), for x >= 0.
// Beyond the specification: it multiplies by 1 / ln 2 in place of dividing.
bool BerExp(double x, double ccs, RandomStream& random) {
  const int s = static_cast<int>(x * std::numbers::log2e);
  const double r = x - s * std::numbers::ln2;  // so exp(-x) = exp(-r) / 2^s
  const uint64_t z = (2 * ApproxExp(r, ccs) - 1) >> std::min(s, 63);
  // Compares a random 64-bit number with z, and draws only as many of its bytes as that takes.
  int i = 64;
  int w = 0;
  do {
    i -= 8;
    w = random.next_byte() - static_cast<int>((z >> i) & 0xff);
  } while (w == 0 && i > 0);
  return w < 0;
}

// Algorithm 15. Draws an integer from the Gaussian of centre mu and width sigma', by rejection.
// Beyond the specification: it multiplies by 1 / sigma' and 1 / (2 sigma_max^2) in place of dividing.
double SamplerZ(double mu, double inverse_sigma, double sigma_min, RandomStream& random) {
  constexpr double kInverseTwiceSigmaMaxSquared = 0.15086504887537272;
  const double r = mu - std::floor(mu);
  const double ccs = sigma_min * inverse_sigma;
  while (true) {
    const int z0 = BaseSampler(random);
    const int b = random.next_byte() & 1;
    const int z = b + (2 * b - 1) * z0;
    const double x =
        (z - r) * (z - r) * (inverse_sigma * inverse_sigma / 2) - z0 * z0 * kInverseTwiceSigmaMaxSquared;
    if (BerExp(x, ccs, random)) return z + std::floor(mu);
  }
}

// Algorithm 11. Draws integer polynomials z near t, such that (t - z) B follows a Gaussian of width sigma.
Pair ffSampling(const Pair& t, const Tree& T, double sigma_min, RandomStream& random) {
  const auto& [t0, t1] = t;
  if (t0.size() == 1) {
    const double z0 = SamplerZ(t0[0].re, T.leaf, sigma_min, random);
    const double z1 = SamplerZ(t1[0].re, T.leaf, sigma_min, random);
    return {{Complex{z0}}, {Complex{z1}}};
  }
  const Fourier z1 = mergefft(ffSampling(splitfft(t1), T.children[1], sigma_min, random));
  const Fourier corrected_t0 = t0 + (t1 - z1) * T.L10;
  const Fourier z0 = mergefft(ffSampling(splitfft(corrected_t0), T.children[0], sigma_min, random));
  return {z0, z1};
}

// ---- Hashing

// Algorithm 3, on the nonce followed by the message.
Polynomial HashToPoint(const Nonce& nonce, const Bytes& message, size_t n) {
  Bytes input(nonce.begin(), nonce.end());
  input.insert(input.end(), message.begin(), message.end());
  Shake256 shake(input);
  constexpr int64_t k = 65536 / q;
  Polynomial c;
  while (c.size() < n) {
    const int64_t high = shake.next_byte();
    const int64_t t = 256 * high + shake.next_byte();
    if (t < k * q) c.push_back(t % q);
  }
  return c;
}

// ---- Encodings, all of which put the most significant bit first

using Bits = std::vector<bool>;

// The first byte of each encoding is one of these plus log n.
constexpr int kPublicKeyHeader = 0x00;
constexpr int kSignatureHeader = 0x30;
constexpr int kPrivateKeyHeader = 0x50;
// A signature is that byte, the nonce, and s2 compressed.
constexpr size_t kBytesBeforeS2 = 1 + sizeof(Nonce);
// Beyond the specification: Compress and Decompress refuse a larger coefficient.
constexpr int64_t kLargestCoefficient = 2047;

Bits bits_of(const Bytes& bytes, size_t first_byte) {
  Bits bits;
  for (size_t i = 8 * first_byte; i < 8 * bytes.size(); ++i) bits.push_back((bytes[i / 8] << i % 8) & 0x80);
  return bits;
}

// Fills the last byte with zeros.
void append_bits(Bytes& bytes, const Bits& bits) {
  for (size_t i = 0; i < bits.size(); ++i) {
    if (i % 8 == 0) bytes.push_back(0);
    if (bits[i]) bytes.back() |= 0x80 >> i % 8;
  }
}

// Reads `width` bits at `position`, and moves past them.
int64_t read_number(const Bits& bits, size_t& position, int width) {
  int64_t number = 0;
  for (int i = 0; i < width; ++i) number = 2 * number + bits.at(position++);
  return number;
}

// Algorithm 17. Each coefficient is its sign, the low seven bits of its magnitude, and the rest in unary.
std::optional<Bits> Compress(const Polynomial& s, size_t slen) {
  Bits str;
  for (const int64_t coefficient : s) {
    const int64_t magnitude = std::abs(coefficient);
    if (magnitude > kLargestCoefficient) return std::nullopt;
    str.push_back(coefficient < 0);
    for (int bit = 6; bit >= 0; --bit) str.push_back((magnitude >> bit) & 1);
    for (int64_t k = 0; k < magnitude >> 7; ++k) str.push_back(false);
    str.push_back(true);
  }
  if (str.size() > slen) return std::nullopt;
  return str;
}

// Algorithm 18. The string is padded with zeros to slen bits.
// Beyond the specification: it may instead end with the byte that holds the last coefficient's last bit.
std::optional<Polynomial> Decompress(const Bits& str, size_t slen, size_t n) {
  Polynomial s;
  size_t position = 0;
  while (s.size() < n) {
    if (position + 8 > str.size()) return std::nullopt;
    const bool negative = read_number(str, position, 1) == 1;
    int64_t magnitude = read_number(str, position, 7);
    for (; position < str.size() && !str[position]; ++position) magnitude += 128;
    if (position == str.size()) return std::nullopt;
    ++position;  // the 1 that ends the unary part
    if (magnitude > kLargestCoefficient || (negative && magnitude == 0)) return std::nullopt;
    s.push_back(negative ? -magnitude : magnitude);
  }
  if (str.size() != slen && str.size() - position >= 8) return std::nullopt;
  for (; position < str.size(); ++position) {
    if (str[position]) return std::nullopt;
  }
  return s;
}

// Reads n coefficients of `width` bits in two's complement.
Polynomial read_signed(const Bits& bits, size_t& position, int width, size_t n) {
  Polynomial a(n);
  for (int64_t& coefficient : a) {
    coefficient = read_number(bits, position, width);
    if (coefficient >= 1 << (width - 1)) coefficient -= 1 << width;
  }
  return a;
}

// Whether every coefficient fits in `width` bits. The most negative value is not allowed.
bool fits(const Polynomial& a, int width) {
  return std::all_of(a.begin(), a.end(), [width](int64_t x) { return std::abs(x) < 1 << (width - 1); });
}

std::optional<Parameters> parameters_of(const Bytes& encoded, int header) {
  for (const Parameters& parameters : kParameterSets) {
    if (!encoded.empty() && encoded[0] == header + parameters.log_n) return parameters;
  }
  return std::nullopt;
}

}  // namespace

// ---- Keys

// After the header comes h, in 14 bits for each coefficient.
std::optional<PublicKey> decode_public_key(const Bytes& encoded) {
  const std::optional<Parameters> parameters = parameters_of(encoded, kPublicKeyHeader);
  const Bits bits = bits_of(encoded, 1);
  if (!parameters || bits.size() != 14 * parameters->n()) return std::nullopt;
  Polynomial h(parameters->n());
  size_t position = 0;
  for (int64_t& coefficient : h) {
    coefficient = read_number(bits, position, 14);
    if (coefficient >= q) return std::nullopt;
  }
  return PublicKey{*parameters, h};
}

// After the header come f, g and F. The rest is worked out as in Keygen (algorithm 4).
std::optional<PrivateKey> decode_private_key(const Bytes& encoded) {
  const std::optional<Parameters> parameters = parameters_of(encoded, kPrivateKeyHeader);
  if (!parameters) return std::nullopt;
  const size_t n = parameters->n();
  const int fg_bits = parameters->fg_bits;
  const Bits bits = bits_of(encoded, 1);
  if (bits.size() != (2 * fg_bits + 8) * n) return std::nullopt;
  size_t position = 0;
  const Polynomial f = read_signed(bits, position, fg_bits, n);
  const Polynomial g = read_signed(bits, position, fg_bits, n);
  const Polynomial F = read_signed(bits, position, 8, n);
  const std::optional<Polynomial> h = quotient_mod_q(g, f);
  if (!h) return std::nullopt;

  // Modulo q, f G - g F = q says that G = h F. G is small, so its residues are enough to give it.
  Polynomial G = product(*h, F);
  for (int64_t& coefficient : G) coefficient = centred(coefficient);
  if (!fits(f, fg_bits) || !fits(g, fg_bits) || !fits(F, 8) || !fits(G, 8)) return std::nullopt;
  Polynomial q_plus_gF = product(g, F);
  q_plus_gF[0] += q;
  if (product(f, G) != q_plus_gF) return std::nullopt;

  PrivateKey key = {{*parameters, *h}, FFT(f), FFT(g), FFT(F), FFT(G), {}};
  // The Gram matrix is B B*, in which the signs of -f and -F cancel.
  key.tree = ffLDL({.G00 = key.g * adjoint(key.g) + key.f * adjoint(key.f),
                    .G01 = key.g * adjoint(key.G) + key.f * adjoint(key.F),
                    .G11 = key.G * adjoint(key.G) + key.F * adjoint(key.F)});
  if (!normalise(key.tree, *parameters)) return std::nullopt;
  return key;
}

// ---- Signatures

// Algorithm 10, once through its two loops. The caller draws the nonce and the seed, and tries again.
Attempt Sign(const PrivateKey& key, const Bytes& message, const Nonce& nonce, const Seed& seed,
             size_t length_limit) {
  const Parameters& parameters = key.public_key.parameters;
  const Fourier c = FFT(HashToPoint(nonce, message, parameters.n()));

  // t = (c, 0) / B is the target in the coordinates of the private basis, and s = (t - z) B.
  const Fourier t0 = c * key.F * (-1.0 / q);
  const Fourier t1 = c * key.f * (1.0 / q);
  RandomStream random(seed);
  const auto [z0, z1] = ffSampling({t0, t1}, key.tree, parameters.sigma_min, random);
  const Polynomial s1 = invFFT((t0 - z0) * key.g + (t1 - z1) * key.G);
  const Polynomial s2 = invFFT(((t0 - z0) * key.f + (t1 - z1) * key.F) * -1.0);

  Attempt attempt = {{}, squared_norm(s1) + squared_norm(s2), random.position()};
  if (attempt.squared_norm > parameters.bound || length_limit < kBytesBeforeS2) return attempt;
  const std::optional<Bits> s = Compress(s2, 8 * (length_limit - kBytesBeforeS2));
  if (!s) return attempt;
  attempt.signature.push_back(static_cast<std::uint8_t>(kSignatureHeader + parameters.log_n));
  attempt.signature.insert(attempt.signature.end(), nonce.begin(), nonce.end());
  append_bits(attempt.signature, *s);
  return attempt;
}

// Algorithm 16.
Verdict Verify(const PublicKey& key, const Bytes& message, const Bytes& signature) {
  const Parameters& parameters = key.parameters;
  const size_t n = parameters.n();
  if (signature.size() < kBytesBeforeS2 || signature[0] != kSignatureHeader + parameters.log_n)
    return Verdict::malformed;
  Nonce nonce{};
  std::copy_n(&signature[1], nonce.size(), nonce.begin());

  const Polynomial c = HashToPoint(nonce, message, n);
  const std::optional<Polynomial> s2 =
      Decompress(bits_of(signature, kBytesBeforeS2), 8 * (parameters.padded_bytes - kBytesBeforeS2), n);
  if (!s2) return Verdict::malformed;
  const Polynomial s2_h = product(*s2, key.h);
  Polynomial s1(n);
  for (size_t i = 0; i < n; ++i) s1[i] = centred(c[i] - s2_h[i]);
  return squared_norm(s1) + squared_norm(*s2) <= parameters.bound ? Verdict::valid : Verdict::invalid;
}

}  // namespace falcongpu::reference
