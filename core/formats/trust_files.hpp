// A verifier's own files: the keys that it has revoked, and the serials that it has seen. See falcongpu(5).
#pragma once

#include <set>

#include "core/formats/terms.hpp"

namespace falcongpu {

inline constexpr std::size_t kLargestTrustFile = 128 << 20;

// The highest that was accepted under each key.
using Serials = std::map<Fingerprint, Serial>;

// These throw an Error that gives the place and the cause.
std::set<Fingerprint> parse_revoked(std::string_view text, const std::string& origin);
Serials parse_serials(std::string_view text, const std::string& origin);

std::string format_serials(const Serials& serials);

}  // namespace falcongpu
