// Names that differ only in Unicode form or in case, which some systems change as they copy a file.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace falcongpu {

// The same for all names that look alike.
std::string folded_name(std::string_view name);

// "Unicode form", "case" or both; nothing if the names are equal, or differ in more.
std::optional<std::string_view> sole_difference(std::string_view first, std::string_view second);

// Finds them on disk. It lists each folder once.
class LookAlikes {
 public:
  // For a name that is absent under `prefix`: the one that is there instead, if any.
  std::optional<std::string> find(const std::string& prefix, std::string_view name);

 private:
  using ByFoldedName = std::multimap<std::string, std::string>;
  const ByFoldedName& names_in(const std::string& prefix);

  std::map<std::string, ByFoldedName> folders_;
};

}  // namespace falcongpu
