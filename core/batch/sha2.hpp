// The compression function of SHA-256 and SHA-512 (FIPS 180-4), for lanes, which cannot call OpenSSL.
#pragma once

#include "core/batch/batch.hpp"

namespace falcongpu {

// `Word` is u32 for SHA-256, and u64 for SHA-512. `Lanes` may be a vector of them, with a message in each.
template <class Word, class Lanes = Word>
class Sha2 {
 public:
  static constexpr int kBits = 8 * sizeof(Word);
  static constexpr u32 kDigestWords = sizeof(Word);  // of 64 bits, as a batch counts
  using Block = Lanes[16];

  FG_HD Sha2() {
    // The fractions of the first primes' square roots.
    constexpr u64 kStart[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                               0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                               0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
    FG_UNROLL
    for (int i = 0; i < 8; ++i) state_[i] = Lanes{} + static_cast<Word>(kStart[i] >> (64 - kBits));
  }

  // The block is used up as the message schedule.
  FG_HD void compress(Block& w) {
    // The fractions of their cube roots.
    constexpr u64 kRound[80] = {
        0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc, 0x3956c25bf348b538,
        0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118, 0xd807aa98a3030242, 0x12835b0145706fbe,
        0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2, 0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235,
        0xc19bf174cf692694, 0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
        0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5, 0x983e5152ee66dfab,
        0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4, 0xc6e00bf33da88fc2, 0xd5a79147930aa725,
        0x06ca6351e003826f, 0x142929670a0e6e70, 0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed,
        0x53380d139d95b3df, 0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
        0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30, 0xd192e819d6ef5218,
        0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8, 0x19a4c116b8d2d0c8, 0x1e376c085141ab53,
        0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8, 0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373,
        0x682e6ff3d6b2b8a3, 0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
        0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b, 0xca273eceea26619c,
        0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178, 0x06f067aa72176fba, 0x0a637dc5a2c898a6,
        0x113f9804bef90dae, 0x1b710b35131c471b, 0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc,
        0x431d67c49c100d4c, 0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817};
    Lanes v[8];
    FG_UNROLL
    for (int i = 0; i < 8; ++i) v[i] = state_[i];
    FG_UNROLL
    for (int t = 0; t < (kBits == 32 ? 64 : 80); ++t) {
      if (t >= 16) w[t % 16] += sigma0(w[(t + 1) % 16]) + w[(t + 9) % 16] + sigma1(w[(t + 14) % 16]);
      const Lanes choice = (v[4] & v[5]) ^ (~v[4] & v[6]);
      const Lanes majority = (v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]);
      const Lanes t1 =
          v[7] + big_sigma1(v[4]) + choice + static_cast<Word>(kRound[t] >> (64 - kBits)) + w[t % 16];
      const Lanes t2 = big_sigma0(v[0]) + majority;
      FG_UNROLL
      for (int i = 7; i > 0; --i) v[i] = v[i - 1];
      v[4] += t1;
      v[0] = t1 + t2;
    }
    FG_UNROLL
    for (int i = 0; i < 8; ++i) state_[i] += v[i];
  }

  [[nodiscard]] FG_HD Lanes state(int word) const { return state_[word]; }

  FG_HD void store(u64* digest) const {
    FG_UNROLL
    for (int i = 0; i < 8; ++i)
      falcon::store_as(reinterpret_cast<u8*>(digest) + i * sizeof(Word), big_endian(state_[i]));
  }

  static FG_HD Word big_endian(Word x) {
    const u64 low = falcon::swap_bytes(static_cast<u32>(x));
    return static_cast<Word>(kBits == 32 ? low
                                         : low << 32 | falcon::swap_bytes(static_cast<u32>(u64{x} >> 32)));
  }

 private:
  // Each of these takes the distance for SHA-256, and then that for SHA-512.
  static FG_HD Lanes shift(Lanes x, int narrow, int wide) { return x >> (kBits == 32 ? narrow : wide); }
  static FG_HD Lanes rotate(Lanes x, int narrow, int wide) {
    return shift(x, narrow, wide) | x << (kBits - (kBits == 32 ? narrow : wide));
  }

  static FG_HD Lanes sigma0(Lanes x) { return rotate(x, 7, 1) ^ rotate(x, 18, 8) ^ shift(x, 3, 7); }
  static FG_HD Lanes sigma1(Lanes x) { return rotate(x, 17, 19) ^ rotate(x, 19, 61) ^ shift(x, 10, 6); }
  static FG_HD Lanes big_sigma0(Lanes x) { return rotate(x, 2, 28) ^ rotate(x, 13, 34) ^ rotate(x, 22, 39); }
  static FG_HD Lanes big_sigma1(Lanes x) { return rotate(x, 6, 14) ^ rotate(x, 11, 18) ^ rotate(x, 25, 41); }

  Lanes state_[8];
};

}  // namespace falcongpu
