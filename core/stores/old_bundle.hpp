// The bundle that a run is about to replace, and what of it can stay.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/files/output.hpp"
#include "core/stores/bundle_index.hpp"
#include "core/stores/store.hpp"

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
  void choose_other_keys(Worklist& files, const WriteOptions& options, HashKind our_hash,
                         const Context& context);

  [[nodiscard]] const std::string& fault() const { return index_.fault(); }
  [[nodiscard]] const std::vector<KeyLines>& all_lines() const { return index_.keys(); }
  // Those of one of the run's keys; null if it has none.
  [[nodiscard]] const KeyLines* lines_of(KeyIndex key) const { return ours_[key]; }
  // What the run's keys say of an entry that is kept.
  [[nodiscard]] Content content_of_kept(const Entry& entry) const;
  // That line, if it verifies and makes this very claim.
  [[nodiscard]] std::optional<std::string> text_if_it_says(const BundleLine* line, const Claim& claim) const;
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

// A bundle's place, which no other signer takes while this lives, and what lies there.
struct HeldBundle {
  HeldBundle(const std::string& path, bool force, const LineChecker& checker, const Context& context);

  std::string target;
  std::optional<ReplacementLock> lock;
  std::unique_ptr<OldBundle> old;
};

// Those of the key's names that no entry has, in order. The entries are sorted.
std::vector<std::string_view> names_not_among(const Entries& entries, const KeyLines& lines,
                                              unsigned threads);

}  // namespace falcongpu
