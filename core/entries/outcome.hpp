// What became of one file.
#pragma once

#include "core/base/error.hpp"
#include "core/keys/key.hpp"

namespace falcongpu {

// Reports count them in this order, which decides nothing else.
enum class Status : u8 {
  pending,  // never reported
  newly_signed,
  unchanged,
  valid,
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

struct Finding {
  Status status;
  Explanation why = {};
};

struct Outcome {
  Status status = Status::pending;
  std::optional<Fingerprint> key;
  std::optional<Digest> digest;
  std::optional<u64> size;
  std::unique_ptr<Explanation> why;  // absent where the run's own error explains it

  void conclude(Finding finding) {
    status = finding.status;
    why = finding.why.detail.empty() ? nullptr : std::make_unique<Explanation>(std::move(finding.why));
  }
};

}  // namespace falcongpu
