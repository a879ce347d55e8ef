// Who signed a file, and on what terms.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "core/formats/trust_files.hpp"

namespace falcongpu {

struct Endorsement {
  std::vector<Fingerprint> signers;
  std::optional<Terms> terms;  // a raw signature has none
  Serials serials = {};        // for a serial file: also those of keys that accept on other terms

  auto operator<=>(const Endorsement&) const = default;  // NOLINT(modernize-use-nullptr): a hidden 0
};

// A million files have only a few different ones, so each is kept once. Any thread may use this.
class Endorsements {
 public:
  const Endorsement* keep(const Endorsement& endorsement) {
    if (const Endorsement* const last = last_; last != nullptr && *last == endorsement) return last;
    const std::lock_guard lock(mutex_);
    return last_ = &*all_.insert(endorsement).first;
  }

 private:
  std::atomic<const Endorsement*> last_{nullptr};
  std::mutex mutex_;
  std::set<Endorsement> all_;
};

}  // namespace falcongpu
