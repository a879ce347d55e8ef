// Makes keys, stores and loads them, and signs, with every random byte undefined to valgrind. It then reports
// any branch or address that depends on one. With an argument it leaks on purpose, which must be reported.
#include <openssl/rand.h>
#include <valgrind/memcheck.h>

#include <iostream>

#include "core/batch/key_generator.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/cpu/vector_unit.hpp"
#include "core/keys/key_der.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" decltype(RAND_priv_bytes_ex) __real_RAND_priv_bytes_ex;
extern "C" int __wrap_RAND_priv_bytes_ex(OSSL_LIB_CTX* library, unsigned char* out, std::size_t size,
                                         unsigned strength) {
  const int status = __real_RAND_priv_bytes_ex(library, out, size, strength);
  VALGRIND_MAKE_MEM_UNDEFINED(out, size);
  return status;
}
// NOLINTEND(bugprone-reserved-identifier)

namespace falcongpu {
namespace {

// A check that has lost track of the secret proves nothing.
void require_undefined(ByteView secret) {
  Bytes undefined_bits(secret.size());
  if (VALGRIND_GET_VBITS(secret.data(), undefined_bits.data(), secret.size()) != 1 ||
      std::ranges::count(undefined_bits, 0) != 0)
    throw Error(Code::none, "the key is not undefined; run this under valgrind");
}

void sign_some(Backend& backend, const SecretKeys& keys, KeyMode mode) {
  constexpr u32 kMessages = 6;
  Signer signer(backend, keys, {1, kMessages}, mode);
  u32 made = 0;
  SignQueue queue(signer, [&made](Ticket, ByteView signature) { made += signature.empty() ? 0 : 1; });
  for (u32 i = 0; i < kMessages; ++i) queue.add(0, Bytes(std::size_t{50} * i), i);
  std::ignore = queue.new_nonce(0);
  queue.flush();
  if (made != kMessages) throw Error(Code::none, "some signatures are missing");
  std::cout << "  signed in mode " << name_of(mode) << " on " << backend.hardware() << '\n';
}

void run(Degree degree, bool leak) {
  const std::unique_ptr<Backend> scalar = make_scalar_backend();
  SecretKeys keys;
  keys.add(from_pkcs8(to_pkcs8(generate_keys(*scalar, degree, 1, 1)[0])));
  require_undefined(keys[0].compact_form().last(2048));
  std::cout << algorithm_of(degree).name << ": made, stored and loaded a key\n";
  if (leak) {
    if (keys[0].compact_form().back() > 3) std::cout << "a branch on the key\n";
    return;
  }
  for (const KeyMode mode : {KeyMode::tree, KeyMode::balanced, KeyMode::per_item})
    sign_some(*scalar, keys, mode);
  for (const cpu::VectorUnit* unit : cpu::usable_vector_units()) {
    sign_some(*cpu::make_vector_backend(unit), keys, KeyMode::tree);
    for (const SecretKey& key : generate_keys(*cpu::make_vector_backend(unit), degree, 4, 1))
      require_undefined(key.compact_form().last(2048));
    std::cout << "  made keys in the lanes of " << unit->name << '\n';
  }
}

}  // namespace
}  // namespace falcongpu

int main(int argc, char** /*argv*/) try {
  using falcongpu::Degree;
  falcongpu::run(Degree::falcon512, argc > 1);
  if (argc == 1) falcongpu::run(Degree::falcon1024, false);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
