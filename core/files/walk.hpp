// Listing a tree on several threads. Links are never followed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/integers.hpp"

namespace falcongpu {

enum class EntryType : u8 { file, link, folder, special };

struct FolderEntry {
  std::string name;
  EntryType type;
};

struct Folder {
  std::string prefix;                // its path, ready for a name to be added
  std::vector<FolderEntry> entries;  // sorted by name
  std::optional<FileError> failure;  // if it could not be listed

  [[nodiscard]] const FolderEntry* find(std::string_view name) const;
};

// In no order. Returns errno's value on failure, or 0.
int list_folder(const std::string& path, const std::function<void(std::string_view name, EntryType)>& take);
Folder read_folder(std::string prefix);

// Calls visit(folder) for the top folder, and then for each prefix that a visit returns.
using Visit = std::function<std::vector<std::string>(const Folder&)>;
void walk(const std::string& top_prefix, unsigned threads, const Visit& visit);

}  // namespace falcongpu
