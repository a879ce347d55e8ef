#include "core/base/lane_hasher.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "core/cpu/vector_unit.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {

TEST_CASE("lanes give OpenSSL's digests at every length, in order or mixed" *
          doctest::skip(cpu::usable_sha256_lanes() == nullptr)) {
  static std::size_t groups = 0;
  const auto counting = [](Sha256Group& group) {
    ++groups;
    cpu::usable_sha256_lanes()(group);
  };
  const Bytes text = SeededRandom(1).bytes(2 * LaneHasher::kLongest);
  const auto message_of = [&text](std::size_t size) { return ByteView(text).subspan(size, size); };
  std::vector<std::size_t> sizes(LaneHasher::kLongest + 1);
  std::iota(sizes.begin(), sizes.end(), 0);
  std::vector<int> times_right(sizes.size());
  LaneHasher hasher(counting, [&](u64 ticket, std::size_t size, const Digest& digest) {
    if (size == ticket && digest == digest_of(HashKind::sha256, message_of(size))) ++times_right.at(size);
  });
  for (int pass = 1; pass <= 2; ++pass) {
    groups = 0;
    for (const std::size_t size : sizes) {
      std::ranges::copy(message_of(size), hasher.room_for(size).begin());
      hasher.add(size, size);
    }
    hasher.flush();
    CHECK(std::ranges::count(times_right, pass) == sizes.size());
    CHECK(groups > sizes.size() / 2 / Sha256Group::kLanes);
    std::ranges::shuffle(sizes, std::mt19937(pass));
  }
}

TEST_CASE("lanes that disagree with OpenSSL give out no digest") {
  LaneHasher hasher([](Sha256Group&) {}, [](u64, std::size_t, const Digest&) { FAIL("given out"); });
  for (int lane = 0; lane < Sha256Group::kLanes; ++lane) {
    hasher.room_for(1).front() = 1;
    hasher.add(1, 0);
  }
  CHECK_THROWS_WITH(hasher.flush(), doctest::Contains("disagree"));
}

}  // namespace falcongpu::test
