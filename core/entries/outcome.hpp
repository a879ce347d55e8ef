// What became of one file.
#pragma once

#include "core/base/error.hpp"
#include "core/entries/endorsement.hpp"

namespace falcongpu {

// Reports count them in this order, which decides nothing else.
enum class Status : u8 {
  pending,  // never reported
  newly_signed,
  unchanged,
  valid,
  too_few_signers,
  revoked,
  expired,
  too_old,
  wrong_note,
  renamed,
  changed,
  invalid,
  malformed,
  untrusted,
  not_signed,
  missing,
  error,
};
inline constexpr std::size_t kStatuses = static_cast<std::size_t>(Status::error) + 1;

// What a new signature is to the one that its key had made before, under that name.
enum class Change : u8 { first, same_content, replaced };

struct Finding {
  Status status;
  Explanation why = {};
};

struct Outcome {
  Status status = Status::pending;
  Change change = Change::first;
  std::optional<Fingerprint> key;
  std::optional<Digest> digest;
  std::optional<u64> size;
  std::unique_ptr<Explanation> why;          // absent where the run's own error explains it
  const Endorsement* endorsement = nullptr;  // which the report keeps

  void conclude(Finding finding) {
    status = finding.status;
    why = finding.why.detail.empty() ? nullptr : std::make_unique<Explanation>(std::move(finding.why));
  }
};

}  // namespace falcongpu
