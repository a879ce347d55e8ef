// The bundle that a run is about to replace, and what of it can stay.
#pragma once

#include "core/jobs/bundle_index.hpp"
#include "core/jobs/selection.hpp"

namespace falcongpu {

class OldBundle {
 public:
  // Nothing where there is none. Unless forced, throws if the file is something else, which would be lost.
  static std::unique_ptr<OldBundle> open(const Selection& selection, bool force, const PublicKeys& keys,
                                         Verifier& verifier, Job& job);

  OldBundle(const std::string& path, const PublicKeys& keys, Verifier& verifier, Job& job);

  // If this run's names are the bundle's with more or fewer leading folders, marks the files `renamed`.
  void refuse_shifted_names(std::vector<FileItem>& files) const;

  // Keeps the lines of each other key that describe exactly the job's files, and warns of the rest.
  void choose_other_keys(const Selection& selection, HashKind our_hash, Job& job);

  // Our key's line for this very claim, if it verifies.
  [[nodiscard]] std::optional<std::string> line_for(KeyIndex key, const Claim& claim) const;
  // The kept lines that go with one file, and those that go before our seals.
  [[nodiscard]] std::string other_lines(std::size_t file_index) const;
  void emit_remaining_other_lines(const Emit& emit) const;

 private:
  [[nodiscard]] std::string text_of_line(const BundleLine& line) const;

  InputFile file_;
  BundleIndex index_;
  std::vector<const KeyLines*> ours_;      // by key; null where it has no lines
  std::vector<const KeyLines*> merged_;    // others' lines that are in the order of names
  std::vector<const KeyLines*> appended_;  // others' shards, which must stay in their own order
};

}  // namespace falcongpu
