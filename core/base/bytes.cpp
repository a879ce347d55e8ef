#include "core/base/bytes.hpp"

#include <openssl/rand.h>

#include <cstring>

#include "core/base/error.hpp"

namespace falcongpu {

__attribute__((noinline)) StackWipe::~StackWipe() {
  std::array<u8, std::size_t{64} * 1024> frames;
  explicit_bzero(frames.data(), frames.size());
}

void fill_random(std::span<u8> out) {
  if (RAND_priv_bytes_ex(nullptr, out.data(), out.size(), 0) != 1) {
    throw Error("OpenSSL could not supply random numbers", "check OpenSSL's configuration (OPENSSL_CONF)");
  }
}

}  // namespace falcongpu
