// The interface of the plain Falcon in falcon.cpp. It is for reading and testing: never give it a real key.
#pragma once

#include <optional>

#include "core/reference/primitives.hpp"

namespace falcongpu::reference {

// Falcon computes with polynomials modulo x^n + 1, which it holds in one of two forms.
using Polynomial = std::vector<std::int64_t>;  // the n coefficients, lowest first
using Fourier = std::vector<Complex>;          // the values at the n roots of x^n + 1

struct Parameters {
  int log_n;
  double inverse_sigma;  // sigma is the width of the Gaussian that signatures follow
  double sigma_min;
  std::int64_t bound;        // the largest squared norm of a valid signature
  std::size_t padded_bytes;  // of a signature
  int fg_bits;               // for each coefficient of f and g in a private key

  [[nodiscard]] std::size_t n() const { return std::size_t{1} << log_n; }
};

// The Falcon tree. A node has L10 and two children, and a leaf has only a number.
struct Tree {
  Fourier L10;
  std::vector<Tree> children;
  double leaf = 0;
};

struct PublicKey {
  Parameters parameters;
  Polynomial h;
};

struct PrivateKey {
  PublicKey public_key;
  Fourier f, g, F, G;
  Tree tree;
};

// Both give nothing for a key that fails a check.
std::optional<PublicKey> decode_public_key(const Bytes& encoded);
std::optional<PrivateKey> decode_private_key(const Bytes& encoded);

using Nonce = std::array<std::uint8_t, 40>;

struct Attempt {
  Bytes signature;  // without padding; empty if the signer must try again
  std::int64_t squared_norm;
  std::size_t random_bytes;  // how far the sampler read into its stream
};

// One attempt, which succeeds if the norm is within the bound and the signature within length_limit bytes.
Attempt Sign(const PrivateKey& key, const Bytes& message, const Nonce& nonce, const Seed& seed,
             std::size_t length_limit);

enum class Verdict { valid, invalid, malformed };

Verdict Verify(const PublicKey& key, const Bytes& message, const Bytes& signature);

}  // namespace falcongpu::reference
