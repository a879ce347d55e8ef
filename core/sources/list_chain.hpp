// A list, the indexes that it leads to, and the files that those list.
#pragma once

#include "core/sources/listed_files.hpp"

namespace falcongpu {

struct ListChain {
  Entries metadata;  // indexes, and whatever a repository's top list names beside them
  Entries files;     // what it is all about
  std::string root_prefix;
  std::optional<std::string> unread_index;  // the name of the first, if there are any
  bool has_companions = false;              // as its format says

  [[nodiscard]] bool names_every_file() const { return !unread_index && !has_companions; }
  // Both together, sorted by name.
  Entries take_all();
};

// An index is parsed only from the very bytes whose digest has been checked, and fails as an entry otherwise.
// `signer` is the key that vouches for the list, if it has been verified. A good index is then valid at once.
ListChain follow_list(Manifest list, const std::string& path, const std::optional<Fingerprint>& signer,
                      const Filter& filter, Skips& skips, const Context& context);

// The files of a list that only chooses them.
void add_manifest(const Filter& filter, Listing& listing, const Context& context);

}  // namespace falcongpu
