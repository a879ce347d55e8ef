#include "tests/unit/lent_rows.hpp"

namespace falcongpu::test {
namespace {

TEST_SUITE("backend") {
  TEST_CASE("lent rows are verified as they lie, and a size that does not fit its row is malformed") {
    for (const Degree degree : kDegrees) {
      SignedRows rows(degree);
      std::vector<Verdict> expected(SignedRows::kCount, Verdict::valid);
      rows.message(37)[36] ^= 1;
      rows.signature(149)[1] ^= 1;
      expected[37] = expected[149] = Verdict::invalid;
      rows.sizes[0].signature = 0;
      rows.sizes[1].signature += 1 << 16;
      rows.sizes[2].signature -= 1;
      rows.sizes[64].message = SignedRows::kMessageStride + 1;
      expected[0] = expected[1] = expected[2] = expected[64] = Verdict::malformed;
      std::vector<Verdict> verdicts;
      rows.verify(verdicts);
      CHECK(verdicts == expected);
    }
  }
}

}  // namespace
}  // namespace falcongpu::test
