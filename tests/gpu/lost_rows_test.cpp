#include <cuda_runtime_api.h>

#include <utility>

#include "tests/unit/lent_rows.hpp"

namespace {

thread_local int copies_until_one_is_lost = -1;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" cudaError_t __real_cudaMemcpyAsync(void*, const void*, std::size_t, cudaMemcpyKind, cudaStream_t);
extern "C" cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                              cudaMemcpyKind kind, cudaStream_t stream) {
  if (copies_until_one_is_lost >= 0 && copies_until_one_is_lost-- == 0) return cudaSuccess;
  return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace falcongpu::test {
namespace {

TEST_SUITE("gpu") {
  TEST_CASE("each lost copy of lent rows is an error, though the slot still holds good ones") {
    SignedRows rows(Degree::falcon512);
    std::vector<Verdict> verdicts;
    int lost = 0;
    for (;; ++lost) {
      rows.verify(verdicts);
      copies_until_one_is_lost = lost;
      try {
        rows.verify(verdicts);
        break;
      } catch (const Error& error) {
        CHECK(error.code() == Code::backend_faulty);
      }
    }
    CHECK(std::exchange(copies_until_one_is_lost, -1) == 0);
    CHECK(lost >= 8);  // of items, signatures, messages and results, in each batch
  }
}

}  // namespace
}  // namespace falcongpu::test
