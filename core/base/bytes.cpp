#include "core/base/bytes.hpp"

#include <alloca.h>
#include <openssl/rand.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"

namespace falcongpu {
namespace {

// A signal, a variadic call or lazy binding in a library would copy them back to the stack. No caller expects
// these registers to outlast a call.
#if defined(__x86_64__)
__attribute__((noinline)) void clear_vector_registers() {
  asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pxor %xmm\\n, %xmm\\n; .endr");
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroall");
  if (__builtin_cpu_supports("avx512f"))
    asm volatile(
        ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31; vpxord %zmm\\n, %zmm\\n, %zmm\\n; .endr");
}
#elif __has_attribute(zero_call_used_regs)
__attribute__((noinline, zero_call_used_regs("all"))) void clear_vector_registers() { asm volatile(""); }
#else
#error "on this processor, keys can be wiped from registers only with GCC 11 or Clang 15 and later"
#endif

// 0 if it is unknown.
std::uintptr_t lowest_stack_address() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(lowest);
}

}  // namespace

// The caller's stack may be small, and then nothing can lie beyond its end.
__attribute__((noinline)) StackWipe::~StackWipe() {
  constexpr std::uintptr_t kDeepestFrames = 64 << 10;
  constexpr std::uintptr_t kForTheWiping = 1 << 10;
  clear_vector_registers();
  thread_local const std::uintptr_t lowest = lowest_stack_address();
  const std::uintptr_t room = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - lowest;
  const std::size_t bytes = std::min(kDeepestFrames, room - std::min(room, kForTheWiping));
  explicit_bzero(alloca(bytes), bytes);
}

void fill_random(std::span<u8> out) {
  if (RAND_priv_bytes_ex(nullptr, out.data(), out.size(), 0) != 1) {
    throw Error(Code::openssl_failed, "OpenSSL could not supply random numbers");
  }
}

}  // namespace falcongpu
