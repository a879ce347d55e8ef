// How much of the machine this process may use.
#pragma once

#include <optional>
#include <string>

#include "core/base/integers.hpp"

namespace falcongpu {

struct Limits {
  static constexpr u64 kNone = ~u64{0};

  u64 processors = kNone;  // the quota of processor time, rounded up
  u64 memory = kNone;      // in bytes

  // As many of `wanted` as there is time and memory for, and at least one.
  [[nodiscard]] unsigned threads_within(unsigned wanted) const;
};

// The tightest of this process's control groups and their ancestors, in version 1 or 2. `root` comes before
// every path that is read.
Limits cgroup_limits(const std::string& root);

// The lower of ulimit -v and ulimit -d.
std::optional<u64> address_space_limit();

// All of these, and the memory that there is.
const Limits& machine_limits();

}  // namespace falcongpu
