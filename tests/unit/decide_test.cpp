#include "core/trust/decide.hpp"

#include <algorithm>

#include "tests/unit/support.hpp"

namespace falcongpu::test {

TEST_CASE("one good signature is enough, and otherwise the nearest miss counts, in any order") {
  const Entry entry("dir/app", 3, Origin::walked_file);
  const Content content = Content::of_bytes("app");
  const Digest digest = content.digest(HashKind::sha256).value();
  const Claim right = {Kind::file, "app", digest, "1.0"};
  const std::vector<std::pair<Status, Attestation>> nearest_first = {
      {Status::valid, {{1}, Verdict::valid, right}},
      {Status::wrong_note, {{2}, Verdict::valid, Claim{Kind::file, "app", digest, "0.9"}}},
      {Status::renamed, {{3}, Verdict::valid, Claim{Kind::file, "other", digest, "1.0"}}},
      {Status::changed, {{4}, Verdict::valid, Claim{Kind::link, "app", digest, "1.0"}}},
      {Status::invalid, {{5}, Verdict::invalid, right}},
      {Status::malformed, {{6}, Verdict::unchecked, right}},
      {Status::untrusted, {{0}, Verdict::invalid}}};  // a raw signature that fails is nobody's
  for (std::size_t first = 0; first < nearest_first.size(); ++first) {
    Evidence evidence = {.otherwise = {Status::untrusted}, .stranger = Fingerprint{0}};
    for (const auto& [status, attestation] : std::span(nearest_first).subspan(first))
      evidence.attestations.push_back(attestation);
    std::ranges::sort(evidence.attestations, {}, &Attestation::key);
    std::set<std::pair<Status, Fingerprint>> decisions;
    do {
      const Outcome outcome = decide(entry, content, evidence, {.note = "1.0"}).outcome;
      decisions.emplace(outcome.status, outcome.key.value());
    } while (std::ranges::next_permutation(evidence.attestations, {}, &Attestation::key).found);
    CHECK(decisions == std::set{std::pair(nearest_first[first].first, nearest_first[first].second.key)});
  }
}

TEST_CASE("no signature saves a file that differs from its list, or whose bytes could pass for a statement") {
  Entry entry("app", 3, Origin::listed);
  Content content = Content::of_bytes("app", HashSet(HashKind::sha512));
  const Evidence raw = {.attestations = {{{1}, Verdict::valid}}, .covers_bytes = true};
  CHECK(decide(entry, content, raw, {}).outcome.status == Status::valid);
  entry.listed = std::make_unique<Listed>(Listed{digest_of(HashKind::sha512, bytes_of("other"))});
  CHECK(decide(entry, content, raw, {}).outcome.status == Status::changed);
  CHECK(decide(entry, content, {raw.attestations}, {}).outcome.status == Status::changed);
  content.has_reserved_prefix = true;
  CHECK(decide(entry, content, raw, {}).outcome.status == Status::invalid);
}

}  // namespace falcongpu::test
