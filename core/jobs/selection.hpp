// Which files a job covers, and under which names. See falcongpu(1), NAMES.
#pragma once

#include "core/formats/names.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/job.hpp"

namespace falcongpu {

// Where the files' signatures are. Under `checksums` only their list has one.
enum class Layout : u8 { sidecars, bundle, bundle_and_sidecars, raw, checksums };
enum class Intent : u8 { sign, verify };

constexpr bool has_sidecars(Layout layout) {
  return layout == Layout::sidecars || layout == Layout::bundle_and_sidecars;
}
constexpr bool has_bundle(Layout layout) {
  return layout == Layout::bundle || layout == Layout::bundle_and_sidecars;
}
// That of the signature beside each file; empty if there is none.
constexpr std::string_view signature_ending(Layout layout) {
  return has_sidecars(layout) ? kSidecarEnding : layout == Layout::raw ? kRawEnding : "";
}

struct Selection {
  std::vector<std::string> paths;
  std::optional<std::string> manifest;
  std::optional<std::string> root;
  std::vector<std::string> excludes;
  std::optional<Shard> shard;
  Layout layout = Layout::sidecars;
  std::string bundle;
  std::string report;
  bool prune = false;
  bool trust_digests = false;
};

// An output's link is followed, since the user named it, unless it lies in a tree, where it may be a
// stranger's.
bool leads_out_of_tree(const Selection& selection, const std::string& output);

// What a job's operands or list gave.
struct Listing {
  std::vector<FileItem> files;
  Skips skips;
  std::vector<FileItem> unless_named;  // checked only if the bundle names them
  std::vector<FileItem> orphans;
  std::vector<std::string> temporaries;
  std::vector<std::string> whole_folders;  // name prefixes under which a bundle must match exactly
  std::optional<std::string> root_prefix;  // what comes before names on disk, unless all are loose
};

// Moves the files, sorted by name, and the skips to job.report, and returns the rest. Files that are already
// known to fail have their status. `each` is the work that one file will bring.
Listing select_files(const Selection& selection, Intent intent, const Workload& each, Job& job);

void require_root_folder(const Selection& selection);

// Throws if no shard of the job has a file, which would otherwise look like success.
void require_some_files(const Selection& selection, Intent intent, const Report& report);

}  // namespace falcongpu
