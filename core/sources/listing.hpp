// Which files a job covers, and under which names. See falcongpu(1), NAMES. Listing changes nothing.
#pragma once

#include "core/base/context.hpp"
#include "core/formats/names.hpp"
#include "core/stores/store.hpp"

namespace falcongpu {

// The files that the user asks for.
struct Selection {
  std::vector<std::string> paths;
  std::optional<std::string> manifest;
  std::optional<std::string> root;
  std::vector<std::string> excludes;
  std::optional<Shard> shard;
  bool follows_links = false;  // that a walk meets
};

// Those, and the job's own files, which may lie among them.
struct Scope {
  Selection selection;
  Layout layout;
  std::string report;
};

enum class Intent : u8 { sign, verify };

struct ListingOptions {
  Intent intent;
  bool orphans_will_go = false;
  bool files_are_here = true;
  std::function<void(u64)> on_growth = [](u64) {};  // told how many files there are so far
};

struct Skipped {
  std::string name;
  Skip why;
};

struct Skips {
  std::vector<Skipped> named;
  u64 unnamed = 0;  // of other shards, where no report will show them
  u64 signature_files = 0;
  bool other_shards_have_files = false;
  std::set<std::string> matching_patterns;  // of those to exclude

  [[nodiscard]] u64 count() const { return named.size() + unnamed; }
  void absorb(Skips&& more);
};

// What a job's operands or list gave.
struct Listing {
  Entries entries;
  Skips skips;
  Entries unless_named;  // checked only if the bundle names them
  Entries orphans;
  std::vector<std::string> temporaries;
  std::vector<std::string> whole_folders;  // name prefixes, sorted, where a bundle must match exactly
  std::optional<std::string> root_prefix;  // what comes before names on disk, unless all are loose
  bool list_names_every_file = false;
};

// Its entries are sorted by name.
Listing list_entries(const Scope& scope, const ListingOptions& options, const Context& context);

// An output's link is followed, since the user named it, unless it lies in a tree, where it may be a
// stranger's.
bool leads_out_of_tree(const Selection& selection, const std::string& output);

// Throws for standard input and other descriptors, which have no name to look up and no place for a
// signature.
void refuse_stream(const std::string& operand);

// Throws if the selection does not go with the layout.
void require_sense(const Scope& scope);

void require_root_folder(const Selection& selection);

}  // namespace falcongpu
