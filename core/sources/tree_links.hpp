// The symbolic links that a walk meets. See falcongpu(1), WHAT IS CHECKED.
#pragma once

#include <map>

#include "core/files/walk.hpp"
#include "core/sources/filter.hpp"

namespace falcongpu {

// Decides what each link is taken for, in a walk that follows them. Any thread may use one.
class LinkFollower {
 public:
  LinkFollower(std::size_t top_size, Warnings& warnings) : top_size_(top_size), warnings_(warnings) {}

  // That of its target. One that would lead round in a loop stays a link.
  EntryType type_behind(const std::string& path);
  // Throws once links have led to one folder too often, as a few of them can do without end.
  void count_visit(const std::string& prefix);

 private:
  using FolderId = std::pair<dev_t, ino_t>;

  std::size_t top_size_;  // of the path where the walk began
  Warnings& warnings_;
  std::mutex mutex_;
  std::map<FolderId, unsigned> visits_;
};

// Where links are not followed, what they lead to is covered only if it is among the files.
void warn_of_uncovered_targets(const Entries& entries, const Listing& listing, const Filter& filter,
                               const Context& context);

}  // namespace falcongpu
