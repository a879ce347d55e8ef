// What the unit tests share. They run from the top of the source tree.
#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "core/base/text.hpp"
#include "core/batch/signer.hpp"
#include "core/batch/verifier.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "kernels/gpu_backend.hpp"

namespace falcongpu::test {

using Json = nlohmann::json;

// The one that --backend names; the CPU by default.
Backend& backend();

// The folder that holds vectors/ and manifests/, from FALCONGPU_TEST_DATA; empty if unset.
std::string outside_data();
inline doctest::skip needs_outside_data() { return doctest::skip(outside_data().empty()); }

std::string file_text(const std::string& path);
std::vector<Json> json_lines(const std::string& path);
std::vector<Json> outside_vectors(const std::string& name);

Bytes unhex(const Json& hex);
Degree degree_of(const Json& vector);

// Repeatable bytes for tests; the program uses OpenSSL's.
class SeededRandom {
 public:
  explicit SeededRandom(u64 seed) : engine_(seed) {}

  void operator()(std::span<u8> out) {
    for (u8& byte : out) byte = static_cast<u8>(engine_());
  }
  Bytes bytes(std::size_t size) {
    Bytes made(size);
    (*this)(made);
    return made;
  }
  u64 below(u64 limit) { return engine_() % limit; }

 private:
  std::mt19937_64 engine_;
};

// The same keys on every run.
SecretKeys test_keys(Degree degree, u32 count);

// A lone item would take the scalar lane, so known answers go in as this many copies.
inline constexpr u32 kCopies = 3;

// Message i goes to key i modulo their number.
std::vector<Bytes> sign_all(Signer& signer, u32 keys, const std::vector<Bytes>& messages,
                            SignTuning tuning = {});
Bytes sign_known(const SecretKeys& keys, KeyMode mode, const GivenRandomness& randomness, ByteView message,
                 u32 length_limit = 0);
Verdict verify_with_key(Backend& on, ByteView public_key, ByteView message, ByteView signature);

inline constexpr std::array kKeyModes = {KeyMode::tree, KeyMode::balanced, KeyMode::per_item};

}  // namespace falcongpu::test
