// Folders that belong to another program, which an extra file would break.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "core/base/integers.hpp"

namespace falcongpu {

struct FragileFolder {
  std::string path;
  enum class Owner : u8 { git, oci } owner;
};

class FragileFolders {
 public:
  // The one that `folder` is, or lies in.
  std::optional<FragileFolder> find(const std::string& folder);

 private:
  std::unordered_set<std::string> harmless_;  // with all above them
};

}  // namespace falcongpu
