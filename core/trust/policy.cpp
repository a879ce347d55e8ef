#include "core/trust/policy.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace falcongpu {
namespace {

// Keys that agree on the note and the serial.
struct Group {
  std::size_t first_vote;
  std::vector<Fingerprint> signers = {};
  std::optional<Time> expires = {};  // the earliest
  u32 falcon = 0;
  u32 ed25519 = 0;

  // Falcon keys come first.
  void add(const Vote& vote, const Policy& policy) {
    const bool is_ed25519 = policy.ed25519_keys.contains(vote.key);
    signers.insert(is_ed25519 ? signers.end() : signers.begin() + falcon, vote.key);
    ++(is_ed25519 ? ed25519 : falcon);
    if (vote.validity.expires && (!expires || vote.validity.expires < expires))
      expires = vote.validity.expires;
  }

  [[nodiscard]] u32 lacking(const Policy& policy) const {
    const auto short_of = [&policy](u32 count) {
      return policy.threshold - std::min(count, policy.threshold);
    };
    return short_of(falcon) + (policy.ed25519_keys.empty() ? 0 : short_of(ed25519));
  }
};

std::vector<Group> groups_of(std::span<const Vote> votes, const Policy& policy) {
  std::vector<Group> groups;
  std::map<std::pair<std::optional<std::string_view>, std::optional<Serial>>, std::size_t> places;
  std::set<std::pair<std::size_t, Fingerprint>> counted_already;
  for (std::size_t at = 0; at < votes.size(); ++at) {
    const Vote& vote = votes[at];
    const bool is_alone = votes.size() == 1;  // as nearly always, and then nothing need be looked up
    const std::size_t place =
        is_alone ? 0 : places.try_emplace({vote.note, vote.validity.serial}, groups.size()).first->second;
    if (place == groups.size()) groups.push_back({at});
    if (is_alone || counted_already.emplace(place, vote.key).second) groups[place].add(vote, policy);
  }
  return groups;
}

Finding too_few(const Group& group, bool others_disagree, const Policy& policy) {
  std::string detail = concat("it has good signatures by ", counted(group.falcon, "Falcon key"));
  if (!policy.ed25519_keys.empty()) detail += concat(" and ", counted(group.ed25519, "Ed25519 key"));
  detail += concat(", and needs ", policy.threshold, policy.ed25519_keys.empty() ? "" : " of each");
  if (others_disagree) detail += "; other keys signed it with another note or serial";
  return {Status::too_few_signers, {Code::too_few_signers, std::move(detail)}};
}

}  // namespace

std::optional<Finding> objection_to_signer(const Fingerprint& key, const Validity& validity,
                                           const Policy& policy) {
  if (policy.revoked.contains(key))
    return Finding{Status::revoked, {Code::revoked, concat("it is signed by the revoked key ", to_hex(key))}};
  if (validity.expires && *validity.expires <= policy.now)
    return Finding{Status::expired,
                   {Code::expired, concat("its signature expired at ", validity.expires->text())}};
  if (validity.serial >= policy.min_serial) return std::nullopt;
  if (!validity.serial)
    return Finding{Status::too_old, {Code::too_old, "it has no serial, and one is needed"}};
  return Finding{Status::too_old,
                 {Code::too_old, concat("its serial is ", *validity.serial, ", and at least ",
                                        *policy.min_serial, " is needed")}};
}

VoteCount count_votes(std::span<const Vote> votes, const Policy& policy, std::string_view lost_vote) {
  std::vector<Group> groups = groups_of(votes, policy);
  const auto serial_of = [votes](const Group& group) { return votes[group.first_vote].validity.serial; };
  Group& best = *std::ranges::max_element(groups, {}, [&](const Group& group) {
    return std::pair(-i64{group.lacking(policy)}, serial_of(group));
  });
  VoteCount count;
  for (const Group& group : groups) {
    if (!policy.keeps_serials || group.lacking(policy) != 0 || !serial_of(group)) continue;
    for (const Fingerprint& key : group.signers)
      count.endorsement.serials[key] = std::max(count.endorsement.serials[key], *serial_of(group));
  }
  if (best.lacking(policy) != 0) count.shortfall = too_few(best, groups.size() > 1, policy);
  if (count.shortfall && !lost_vote.empty())
    count.shortfall->why.detail += concat("; another does not count, as ", lost_vote);
  if (const std::optional<std::string_view>& note = votes[best.first_vote].note)
    count.endorsement.terms = {std::string(*note), {serial_of(best), best.expires}};
  count.endorsement.signers = std::move(best.signers);
  return count;
}

}  // namespace falcongpu
