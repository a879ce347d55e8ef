// Whether a file is to be trusted. Nothing here reads, writes or remembers anything.
#pragma once

#include "core/entries/content.hpp"
#include "core/entries/entry.hpp"
#include "core/falcon/results.hpp"

namespace falcongpu {

// What a verifier is told to expect beyond the content.
struct Policy {
  std::optional<std::string> note;
  std::optional<std::string> name;
  bool any_name = false;
};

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
};

Outcome decide(const Entry& entry, const Content& content, const Evidence& evidence, const Policy& policy);

// One key that accepts is enough, whether a file or a bundle's whole set. Failing that, the nearest miss
// counts. distance(key) is 0 where it accepts, and its last call is for the key that counts.
template <class Distance>
void try_keys(std::size_t keys, Distance distance) {
  std::size_t nearest = 0;
  std::size_t least = SIZE_MAX;
  for (std::size_t key = 0; key < keys && least != 0; ++key) {
    if (const std::size_t miss = distance(key); miss < least) std::tie(nearest, least) = std::pair(key, miss);
  }
  if (least != 0 && nearest + 1 < keys) distance(nearest);
}

// How the content differs from what the entry's list says, if it does.
std::optional<Finding> compare_with_list(const Content& content, const Entry& entry);

// The same, and whether the file's bytes could pass for a statement, which gives it `status`.
std::optional<Finding> objection_to_bytes(const Content& content, const Entry& entry, Status status);

}  // namespace falcongpu
