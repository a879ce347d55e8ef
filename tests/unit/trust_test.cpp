#include <bit>
#include <utility>

#include "core/trust/decide.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

// What one key has in a sidecar.
enum class Its : u8 {
  nothing,
  forgery,
  other_content,
  good,
  other_note,
  higher_serial,
  no_serial,
  past_expiry,
  good_twice,
  count
};

struct Scene {
  std::array<Its, 3> lines;
  unsigned revoked;  // a bit for each key
  bool third_is_ed25519;
  u32 threshold;
  std::optional<Serial> min_serial;

  [[nodiscard]] std::optional<Serial> serial_of(int key) const {
    if (lines[key] == Its::no_serial) return std::nullopt;
    return lines[key] == Its::higher_serial ? 8 : 7;
  }

  // Straight from falcongpu(1), TRUST.
  [[nodiscard]] Status alone(int key) const {
    if (lines[key] == Its::nothing) return Status::untrusted;
    if (lines[key] == Its::forgery) return Status::invalid;
    if (lines[key] == Its::other_content) return Status::changed;
    if ((revoked >> key & 1) != 0) return Status::revoked;
    if (lines[key] == Its::past_expiry) return Status::expired;
    return min_serial && (!serial_of(key) || *serial_of(key) < *min_serial) ? Status::too_old : Status::valid;
  }

  [[nodiscard]] bool is_enough(unsigned keys) const {
    std::set<std::pair<bool, std::optional<Serial>>> terms;
    for (int key = 0; key < 3; ++key) {
      if ((keys >> key & 1) == 0) continue;
      if (alone(key) != Status::valid) return false;
      terms.emplace(lines[key] == Its::other_note, serial_of(key));
    }
    const auto has_enough = [&](unsigned kind) {
      return static_cast<u32>(std::popcount(keys & kind)) >= threshold;
    };
    return terms.size() == 1 &&
           (third_is_ed25519 ? has_enough(0b011) && has_enough(0b100) : has_enough(0b111));
  }

  [[nodiscard]] Status expected() const {
    for (unsigned keys = 1; keys < 8; ++keys) {
      if (is_enough(keys)) return Status::valid;
    }
    for (const Status status : {Status::valid, Status::revoked, Status::expired, Status::too_old,
                                Status::changed, Status::invalid}) {
      if (alone(0) == status || alone(1) == status || alone(2) == status)
        return status == Status::valid ? Status::too_few_signers : status;
    }
    return Status::untrusted;
  }

  [[nodiscard]] Ruling decided() const {
    static const Entry entry("app", 3, Origin::walked_file);
    static const Content content = Content::of_bytes("app");
    static const Time now = Time::parse("2030-01-01").value();
    static const Time a_second_later = Time::parse("2030-01-01T00:00:01Z").value();
    Policy policy = {.threshold = threshold, .min_serial = min_serial, .now = now};
    if (third_is_ed25519) policy.ed25519_keys = {{2}};
    Evidence evidence = {.otherwise = {Status::untrusted}};
    for (u8 key = 0; key < 3; ++key) {
      const Its line = lines[key];
      if ((revoked >> key & 1) != 0) policy.revoked.insert({key});
      const Claim claim = {Kind::file,
                           "app",
                           line == Its::other_content ? Digest{} : *content.digest(HashKind::sha256),
                           line == Its::other_note ? "b" : "a",
                           {serial_of(key), line == Its::past_expiry ? now : a_second_later}};
      const int copies = line == Its::nothing ? 0 : line == Its::good_twice ? 2 : 1;
      evidence.attestations.insert(evidence.attestations.end(), copies,
                                   {{key}, line == Its::forgery ? Verdict::invalid : Verdict::valid, claim});
    }
    return decide(entry, content, evidence, policy);
  }
};

Scene scene_numbered(unsigned number) {
  const auto take = [&number](unsigned choices) { return std::exchange(number, number / choices) % choices; };
  const auto line = [&take] { return static_cast<Its>(take(static_cast<unsigned>(Its::count))); };
  return {{line(), line(), line()},
          take(8),
          take(2) == 1,
          1 + take(3),
          std::array<std::optional<Serial>, 4>{{{}, 0, 8, 9}}[take(4)]};
}

}  // namespace

TEST_CASE("the trust function, over every combination for three keys") {
  constexpr unsigned kScenes = 9 * 9 * 9 * 8 * 2 * 3 * 4;
  std::set<Status> seen;
  std::vector<unsigned> wrong;
  for (unsigned number = 0; number < kScenes && wrong.size() < 10; ++number) {
    const Scene scene = scene_numbered(number);
    const auto [outcome, endorsement, signed_name] = scene.decided();
    unsigned signers = 0;
    for (const Fingerprint& key : endorsement.signers) signers |= 1U << key[0];
    if (outcome.status != scene.expected() || scene.is_enough(signers) != (outcome.status == Status::valid))
      wrong.push_back(number);
    seen.insert(outcome.status);
  }
  CHECK_MESSAGE(wrong.empty(), "the first is scene ", (wrong.empty() ? 0 : wrong.front()));
  CHECK(seen.size() == 8);
}

TEST_CASE("times are read as RFC 3339 writes them, and as the C library counts them") {
  SeededRandom random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto moment = static_cast<std::time_t>(
        random.below(std::min<u64>(250'000'000'000, std::numeric_limits<std::time_t>::max() - 100'000)));
    const auto written = [](std::time_t at, const char* form) {
      std::tm parts{};
      std::string text(40, '\0');
      text.resize(std::strftime(text.data(), text.size(), form, gmtime_r(&at, &parts)));
      return text;
    };
    const std::optional<Time> time = Time::of(std::chrono::sys_seconds(std::chrono::seconds(moment)));
    REQUIRE(time.value().text() == written(moment, "%FT%TZ"));
    REQUIRE(Time::parse(written(moment + 20'700, "%Ft%T.999+05:45")) == time);
    REQUIRE(Time::parse(written(moment - 3600, "%F %T-01:00")) == time);
    REQUIRE(Time::from_rfc_2822(written(moment, "%a, %d %b %Y %T GMT")) == time);
  }
  CHECK(Time::parse("2016-12-31T23:59:60Z") == Time::parse("2016-12-31T23:59:59Z"));
  for (const char* bad : {"2100-02-29", "2027-3-1", "2027-03-01T00:00Z", "2027-03-01T00:00:00.Z",
                          "2027-03-01T00:00:00+24:00", "9999-12-31T23:59:59-00:01"})
    CHECK_FALSE(Time::parse(bad));
}

}  // namespace falcongpu::test
