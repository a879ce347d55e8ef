// The names that signatures bind: relative, with "/" between components, and otherwise any bytes.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"

namespace falcongpu {

// A statement gives each of its fields a 16-bit length.
inline constexpr std::size_t kLongestField = 65535;

// What is wrong with a signed name, as the end of a sentence about it.
std::optional<std::string_view> fault_in_name(std::string_view name);

// Drops "." and empty components, as in "./a//b".
std::string tidy_name(std::string_view path);

// Whether `name` is `path` or its last components.
bool is_suffix_of(std::string_view name, std::string_view path);
bool differ_by_leading_folders(std::string_view first, std::string_view second);

struct Shard {
  u64 index = 1;
  u64 count = 1;

  // "I/N", with 1 <= I <= N and no leading zeros.
  static std::optional<Shard> parse(std::string_view text);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool holds(std::string_view name) const;
};

class Exclusions {
 public:
  explicit Exclusions(const std::vector<std::string>& globs);

  // Whether a glob matches the name or its last component.
  [[nodiscard]] bool matches(std::string_view name) const;
  // The same for the name or any folder above it.
  [[nodiscard]] bool covers(std::string_view name) const;
  // Whether either has found a name for the glob at that place.
  [[nodiscard]] bool has_matched(std::size_t glob) const { return has_matched_[glob]; }

 private:
  [[nodiscard]] bool try_globs(const char* text, int flags) const;

  std::vector<std::string> globs_;
  mutable std::vector<std::atomic<bool>> has_matched_;
};

}  // namespace falcongpu
