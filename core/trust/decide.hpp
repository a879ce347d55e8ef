// Whether a file is to be trusted. Nothing here reads, writes or remembers anything.
#pragma once

#include "core/entries/content.hpp"
#include "core/entries/entry.hpp"
#include "core/trust/policy.hpp"

namespace falcongpu {

// One signature, under one trusted key.
struct Attestation {
  Fingerprint key;
  Verdict verdict = Verdict::unchecked;
  std::optional<Claim> claim;  // none where it is of the file's own bytes, or of the file's list
};

// What a store has for one file.
struct Evidence {
  std::vector<Attestation> attestations;
  Finding otherwise = {Status::not_signed};  // if none of them says anything about the file
  std::optional<Fingerprint> stranger;       // a key that signed it, but is not trusted
  HashKind hash = HashKind::sha256;          // to report, if no claim has its own
  bool covers_bytes = false;                 // as a raw signature does
  std::string_view place = {};               // for messages, if it is not the file's own sidecar
};

struct Ruling {
  Outcome outcome;
  Endorsement endorsement = {};       // without signers unless some key accepts
  std::string_view signed_name = {};  // in the claim of the outcome's key, if that accepts

  // The outcome, pointing to its endorsement among those.
  Outcome kept_in(Endorsements& all) && {
    if (!endorsement.signers.empty()) outcome.endorsement = all.keep(endorsement);
    return std::move(outcome);
  }
};

// Where no key accepts, the nearest miss counts.
Ruling decide(const Entry& entry, const Content& content, const Evidence& evidence, const Policy& policy);

// Its place in the order of near misses, from 0 for `valid`.
std::size_t distance_of(Status status);

// How the content differs from what the entry's list says, if it does.
std::optional<Finding> compare_with_list(const Content& content, const Entry& entry);

// The same, and whether the file's bytes could pass for a statement, which gives it `status`.
std::optional<Finding> objection_to_bytes(const Content& content, const Entry& entry, Status status);

}  // namespace falcongpu
