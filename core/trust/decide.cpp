#include "core/trust/decide.hpp"

#include <algorithm>

#include "core/files/look_alikes.hpp"
#include "core/files/paths.hpp"
#include "core/formats/names.hpp"
#include "core/formats/sidecar.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

constexpr std::array kNearestFirst = {Status::valid,   Status::revoked,    Status::expired,
                                      Status::too_old, Status::wrong_note, Status::renamed,
                                      Status::changed, Status::invalid,    Status::malformed};

Finding changed(const Claim& claim, const Content& content) {
  if (claim.kind == content.kind) {
    return {Status::changed,
            {Code::forged, claim.kind == Kind::link ? "the link's target is not the one that was signed"
                                                    : "its content is not what was signed"}};
  }
  return {
      Status::changed,
      {claim.kind == Kind::link ? Code::link_followed : Code::link_not_followed,
       concat("it was signed as a ", name_of(claim.kind), ", but was read as a ", name_of(content.kind))}};
}

bool accepts_name(const Policy& policy, std::string_view signed_name, const Entry& entry) {
  if (policy.any_name) return true;
  if (policy.name) return signed_name == *policy.name;
  return signed_name == entry.name() ||
         (entry.name_is_loose && is_suffix_of(signed_name, absolute_path(entry.path)));
}

Code why_renamed(std::string_view signed_name, const Entry& entry, const Policy& policy) {
  if (policy.name) return Code::not_the_given_name;
  if (entry.origin == Origin::operand) return Code::renamed_operand;
  return differ_by_leading_folders(signed_name, entry.name()) ? Code::renamed_by_root : Code::renamed;
}

std::optional<Finding> compare_with_claim(const Claim& claim, const Content& content, const Entry& entry,
                                          const Policy& policy) {
  if (!content.is(claim.kind, claim.digest)) {
    if (entry.origin != Origin::operand || accepts_name(policy, claim.name, entry))
      return changed(claim, content);
    return Finding{Status::changed,
                   {Code::signature_of_another,
                    concat("the signature is that of ", claim.name, ", whose content is different")}};
  }
  if (!accepts_name(policy, claim.name, entry)) {
    if (const std::optional<std::string_view> how = sole_difference(claim.name, entry.name())) {
      return Finding{
          Status::renamed,
          {Code::look_alike, concat("it was signed as ", claim.name, ", which differs only in ", *how)}};
    }
    return Finding{Status::renamed,
                   {why_renamed(claim.name, entry, policy), concat("it was signed as ", claim.name),
                    std::string(claim.name)}};
  }
  if (policy.note && claim.note != *policy.note)
    return Finding{Status::wrong_note,
                   {Code::wrong_note, concat("it was signed with the note \"", claim.note, "\"")}};
  return std::nullopt;
}

Vote vote_of(const Attestation& attestation) {
  if (!attestation.claim) return {attestation.key};
  return {attestation.key, attestation.claim->note, attestation.claim->validity, attestation.claim->name};
}

Finding judge(const Attestation& attestation, const Content& content, const Entry& entry,
              const Policy& policy, std::string_view place) {
  if (attestation.verdict != Verdict::valid)
    return bad_signature(attestation.verdict, place.empty() ? concat(entry.path, kSidecarEnding) : place);
  std::optional<Finding> objection;
  if (attestation.claim) objection = compare_with_claim(*attestation.claim, content, entry, policy);
  if (!objection) objection = compare_with_list(content, entry);
  if (!objection) objection = objection_to_signer(attestation.key, vote_of(attestation).validity, policy);
  return objection ? std::move(*objection) : Finding{Status::valid};
}

// Of two misses with one status, the one that is about this file.
bool is_nearer(const Finding& finding, const Outcome& so_far) {
  if (finding.status != so_far.status) return distance_of(finding.status) < distance_of(so_far.status);
  return so_far.why && so_far.why->code == Code::signature_of_another &&
         finding.why.code != Code::signature_of_another;
}

}  // namespace

std::size_t distance_of(Status status) {
  return std::ranges::find(kNearestFirst, status) - kNearestFirst.begin();
}

Ruling decide(const Entry& entry, const Content& content, const Evidence& evidence, const Policy& policy) {
  Outcome outcome = content.outcome(evidence.hash);
  if (auto objection =
          evidence.covers_bytes ? objection_to_bytes(content, entry, Status::invalid) : std::nullopt) {
    outcome.conclude(std::move(*objection));
    return {std::move(outcome)};
  }
  std::vector<Vote> votes;
  std::string lost_vote;
  for (const Attestation& attestation : evidence.attestations) {
    // Without a claim, nothing says that a signature which fails was ever that key's.
    if (!attestation.claim && attestation.verdict != Verdict::valid) continue;
    Finding finding = judge(attestation, content, entry, policy, evidence.place);
    if (finding.status == Status::valid) votes.push_back(vote_of(attestation));
    if (lost_vote.empty()) lost_vote = finding.why.detail;
    if (!is_nearer(finding, outcome)) continue;
    outcome.conclude(std::move(finding));
    outcome.key = attestation.key;
    if (attestation.claim) outcome.digest = content.digest(attestation.claim->digest.kind);
  }
  if (outcome.status == Status::pending) {
    outcome.conclude(evidence.otherwise);
    outcome.key = evidence.stranger;
  }
  if (votes.empty()) return {std::move(outcome)};
  VoteCount count = count_votes(votes, policy, lost_vote);
  outcome.key = count.endorsement.signers.front();
  if (count.shortfall) outcome.conclude(std::move(*count.shortfall));
  const auto signer = std::ranges::find(votes, *outcome.key, &Vote::key);
  return {std::move(outcome), std::move(count.endorsement), signer->name};
}

std::optional<Finding> compare_with_list(const Content& content, const Entry& entry) {
  if (!entry.listed) return std::nullopt;
  const auto differs = [](std::string how) {
    return Finding{Status::changed, {Code::differs_from_list, std::move(how)}};
  };
  const Listed& listed = *entry.listed;
  if (listed.size && content.size && listed.size != content.size)
    return differs(concat("it has ", counted(*content.size, "byte"), ", but is listed with ",
                          with_commas(*listed.size)));
  for (const std::optional<Digest>& digest : Content::as_listed(listed).digests) {
    if (digest && !content.is(Kind::file, *digest))
      return differs(concat("its ", name_of(digest->kind), " digest is not the listed one"));
  }
  return std::nullopt;
}

std::optional<Finding> objection_to_bytes(const Content& content, const Entry& entry, Status status) {
  if (!content.has_reserved_prefix) return compare_with_list(content, entry);
  return Finding{
      status,
      {Code::reserved_prefix, concat("it starts with ", kReservedPrefix,
                                     ", so a raw signature of it could pass for a signature line")}};
}

}  // namespace falcongpu
