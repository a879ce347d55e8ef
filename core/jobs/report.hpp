// What a job found, file by file. The exit status follows from it and from nothing else.
#pragma once

#include "core/files/output.hpp"
#include "core/sources/listing.hpp"

namespace falcongpu {

enum class Exit : u8 { good, rejected, unfinished };

Exit exit_for(Status status);
std::string_view name_of(Status status);

struct Problem {
  Exit exit;
  Explanation why;
};

using Counts = std::array<u64, kStatuses>;

struct Tally {
  Counts counts;  // without the pending
  u64 pending;
  std::array<u64, 3> changes = {};                  // of the files that were signed
  std::map<const Endorsement*, u64> endorsed = {};  // how many files have each

  [[nodiscard]] u64 count_of(Change change) const { return changes.at(static_cast<std::size_t>(change)); }
};

struct Report {
  Entries entries;
  std::vector<Outcome> outcomes;  // one for each entry, though a settled entry has its own
  Skips skips;
  bool knows_listed_names = false;  // every list of the job has been read, and none names the report
  Counts records{};                 // their answers are too many to keep
  std::vector<Problem> errors;
  Warnings warnings;
  std::vector<std::string> pruned;
  std::vector<std::string> removed;    // from a bundle
  std::set<Fingerprint> dropped_keys;  // as was asked
  Endorsements endorsements;
  const Endorsement* endorsement = nullptr;  // of the whole, where one signature stands for all the files
  Time time = Time::now();                   // against which expiry was judged
  bool is_dry_run = false;
  std::string backend = "none";
  std::optional<std::string> slow_file;  // whose plain hash kept the other threads waiting

  void add(Entries more, unsigned threads = 1);
  void sort_by_name();
  [[nodiscard]] const Outcome& outcome_of(std::size_t index) const {
    return entries[index].settled ? *entries[index].settled : outcomes[index];
  }

  // A pass over all the files, which is slow for a million.
  [[nodiscard]] Tally tally() const;
  [[nodiscard]] Exit exit(const Tally& tally) const;
  [[nodiscard]] Exit exit() const { return exit(tally()); }
  void write_json(std::string_view command, double seconds, const Tally& tally, const Emit& emit) const;
};

}  // namespace falcongpu
