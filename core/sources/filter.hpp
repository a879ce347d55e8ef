// Decides whether an entry is checked or skipped, wherever it comes from. See falcongpu(1), WHAT IS CHECKED.
#pragma once

#include "core/sources/listing.hpp"

namespace falcongpu {

// For an entry X.fsig or X.falcon: what became of the X beside it.
enum class Stem : u8 { absent, skipped, checked };

class Filter {
 public:
  Filter(const Scope& scope, ListingOptions options);

  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] const ListingOptions& options() const { return options_; }
  [[nodiscard]] const Exclusions& exclusions() const { return exclusions_; }
  [[nodiscard]] bool in_shard(std::string_view name) const { return shard_.holds(name); }
  [[nodiscard]] bool wants(std::string_view name) const {
    return !exclusions_.covers(name) && in_shard(name);
  }
  [[nodiscard]] bool has_own_signature(const std::string& path) const;
  // By its spelling alone, which no link in the tree can change.
  [[nodiscard]] bool is_bundle_itself(const std::string& path) const;
  // Which of the run's outputs lies there, if any. Throws if it must not.
  [[nodiscard]] std::optional<Skip> output_at(const std::string& path) const;
  // The run would sign what it is about to replace.
  void require_no_output_behind(const std::string& link) const;

  // Nothing if this shard or another checks the entry.
  [[nodiscard]] std::optional<Skip> reason_to_skip(const std::string& path, std::string_view name,
                                                   Origin origin, Stem stem) const;
  void skip(std::string_view name, Skip why, Skips& skips) const;
  void set_aside(Entry file, Skip why, Listing& listing) const;
  // Whether this shard checks the file. If not, it is skipped.
  bool admit(const Entry& file, Skips& skips) const;
  // All of that, for entries that are sorted by name.
  void sift(Entries entries, Listing& listing) const;
  // Adds the patterns that have matched a name so far.
  void tell_of_matches(Skips& skips) const;

 private:
  struct Output {
    std::string path;
    Skip kind;
    bool behind_odd_link;
  };

  const Scope& scope_;
  ListingOptions options_;
  Exclusions exclusions_;
  Shard shard_;
  std::string_view ending_;
  std::vector<Output> outputs_;
};

}  // namespace falcongpu
