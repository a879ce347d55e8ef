// The bundle that a run is about to replace, and what of it can stay.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/files/output.hpp"
#include "core/stores/bundle_index.hpp"

namespace falcongpu {

class OldBundle {
 public:
  // Nothing where there is none. Unless forced, throws if the file is something else, which would be lost.
  static std::unique_ptr<OldBundle> open(const std::string& path, bool force, const LineChecker& checker,
                                         const Context& context);

  OldBundle(const std::string& path, const LineChecker& checker, const Context& context);

  // If this run's names are the bundle's with more or fewer leading folders, there is an objection to them.
  void look_for_shifted_names(const Entries& entries);
  [[nodiscard]] std::optional<Finding> objection_to(const Entry& entry) const;

  // Counts it as a loss if one shard is to take the place of others, or of the whole.
  void look_for_other_shards(std::string_view seal_name);

  // Keeps the lines of each other key that describe exactly the job's files.
  void choose_other_keys(Worklist& files, bool trust_digests, HashKind our_hash, const Context& context);

  // Our key's line for this very claim, if it verifies.
  [[nodiscard]] std::optional<std::string> line_for(KeyIndex key, const Claim& claim) const;
  // The kept lines that go with one file, and those that go before our seals.
  [[nodiscard]] std::string other_lines(std::size_t file_index) const;
  void emit_remaining_other_lines(const Emit& emit) const;
  // A key whose lines stay, and could so far be read by a version that knows only format 1.
  [[nodiscard]] std::optional<Fingerprint> kept_key_of_format_1() const;
  // What to warn of once it has been replaced.
  [[nodiscard]] const std::vector<Explanation>& losses() const { return losses_; }

 private:
  [[nodiscard]] std::string text_of_line(const BundleLine& line) const;

  InputFile file_;
  BundleIndex index_;
  std::vector<const KeyLines*> ours_;      // by key; null where it has no lines
  std::vector<const KeyLines*> merged_;    // others' lines that are in the order of names
  std::vector<const KeyLines*> appended_;  // others' shards, which must stay in their own order
  std::vector<Explanation> losses_;
  std::optional<std::string> lost_folders_;
  std::optional<std::string> gained_folders_;
};

}  // namespace falcongpu
