// What a verifier expects beyond the content, and the rules on keys that hold for a file and a set alike.
#pragma once

#include "core/entries/outcome.hpp"

namespace falcongpu {

inline constexpr u32 kLargestThreshold = 1'000'000;

struct Policy {
  std::optional<std::string> note;
  std::optional<std::string> name;
  bool any_name = false;
  u32 threshold = 1;
  std::set<Fingerprint> ed25519_keys;  // those of the keys given; if there are any, they must accept as well
  std::set<Fingerprint> revoked;
  std::optional<Serial> min_serial;
  bool keeps_serials = false;
  Time now = Time::now();
};

// Why a signature that is otherwise good does not count: revoked, expired or too old, in that order.
std::optional<Finding> objection_to_signer(const Fingerprint& key, const Validity& validity,
                                           const Policy& policy);

// One key's acceptance.
struct Vote {
  Fingerprint key;
  std::optional<std::string_view> note;  // none for a raw signature
  Validity validity;
  std::string_view name = {};  // as it was signed
};

struct VoteCount {
  Endorsement endorsement;           // of the keys that count together, or else of the most that do
  std::optional<Finding> shortfall;  // if those are too few
};

// There must be a vote. Of several groups that are enough, the one with the highest serial counts.
// `lost_vote` says why some other key does not accept, if one does not.
VoteCount count_votes(std::span<const Vote> votes, const Policy& policy, std::string_view lost_vote);

}  // namespace falcongpu
