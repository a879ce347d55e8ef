#include "core/jobs/bundle_matching.hpp"

#include <algorithm>
#include <set>

#include "core/jobs/verify_flow.hpp"
#include "core/sources/filter.hpp"
#include "core/stores/bundle_store.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

// What the tries with each key share.
struct Comparison {
  const Policy& policy;  // for one key by itself
  const Filter& filter;
  const Listing& listing;
  Worklist& files;
  Job& job;
  Keep keep;
};

// Holds the job's files against one key's lines.
class Matching {
 public:
  Matching(const KeyLines& lines, const Comparison& run)
      : lines_(lines), run_(run), store_(lines, run.policy.name), report_(run.job.report) {}

  // Fills in the outcomes, and returns the files that are missing.
  Entries run() {
    verify_entries(run_.files, {.store = store_, .policy = run_.policy, .keep = run_.keep}, run_.job);
    find_absent_lines();
    match_strays_by_content();
    Entries missing;
    for (const BundleLine* line : absent_)
      missing.emplace_back(path_of(*line), line->name.size(), Origin::walked_file)
          .settle(signed_but_absent(), lines_.key);
    return missing;
  }

 private:
  [[nodiscard]] std::string path_of(const BundleLine& line) const {
    return concat(run_.listing.root_prefix.value_or(""), line.name);
  }

  // The line at whose place the file lies. An operand from elsewhere lies at none.
  [[nodiscard]] const BundleLine* line_at(std::size_t index) const {
    return run_.files[index].name_is_loose ? nullptr : store_.line_for(index, run_.files[index]);
  }

  void find_absent_lines() {
    const std::size_t count = run_.files.size();
    const auto is_out_of_place = [this](std::size_t index) {
      return line_at(index) != lines_.by_name[index];
    };
    if (count == lines_.by_name.size() && places_where(count, run_.job.threads, is_out_of_place).empty())
      return;
    std::vector<const BundleLine*> claimed(count);
    for (std::size_t index = 0; index < count; ++index) claimed[index] = line_at(index);
    std::ranges::sort(claimed);
    std::string_view last_folder;
    const std::vector<std::string>& folders = run_.listing.whole_folders;
    for (const std::string& folder : folders) {
      if (&folder != folders.data() && folder.starts_with(last_folder)) continue;
      last_folder = folder;
      for (auto line = std::ranges::lower_bound(lines_.by_name, last_folder, {}, &BundleLine::name);
           line != lines_.by_name.end() && (*line)->name.starts_with(folder); ++line) {
        if (!std::ranges::binary_search(claimed, *line) && run_.filter.wants((*line)->name) &&
            !run_.filter.is_bundle_itself(path_of(**line)))
          absent_.insert(*line);
      }
    }
  }

  // A file that is not in the bundle under its name may be there under another.
  void match_strays_by_content() {
    const std::vector<std::size_t> strays =
        places_where(run_.files.size(), run_.job.threads, [this](std::size_t index) {
          const Status status = report_.outcomes[index].status;
          return status == Status::not_signed || (run_.policy.any_name && status == Status::changed);
        });
    if (strays.empty()) return;
    std::multimap<std::array<u8, 64>, const BundleLine*> by_digest;
    const bool whole = !run_.listing.whole_folders.empty();
    for (const BundleLine* line : lines_.by_name) {
      if (!whole || absent_.contains(line)) by_digest.emplace(line->digest.storage, line);
    }
    for (const std::size_t index : strays) {
      if (const BundleLine* const line = whole ? line_at(index) : nullptr)
        by_digest.emplace(line->digest.storage, line);
    }
    ContentReader reader(run_.job);
    for (const std::size_t index : strays) {
      const std::array<u8, 64> digest = report_.outcomes[index].digest.value().storage;
      const auto found = by_digest.lower_bound(digest);
      if (found == by_digest.end() || found->first != digest) continue;
      const BundleLine& line = *found->second;
      decide_by(line, index, reader);
      if (!whole || run_.files[index].origin == Origin::operand) continue;  // which fills no gap in a folder
      by_digest.erase(found);
      if (report_.outcomes[index].status != Status::valid) continue;
      // Where any name will do, the file now stands for that line, and no longer for the line of its own
      // name.
      if (line_at(index) != nullptr && !used_.contains(line_at(index))) absent_.insert(line_at(index));
      used_.insert(&line);
      absent_.erase(&line);
    }
  }

  void decide_by(const BundleLine& line, std::size_t index, ContentReader& reader) try {
    const Content content = run_.files.read(index, HashSet(line.digest.kind), reader);
    report_.outcomes[index] =
        decide(run_.files[index], content, {{line.attestation()}}, run_.policy).kept_in(report_.endorsements);
  } catch (const FileError& error) {
    report_.outcomes[index].conclude(run_.files[index].finding_for(error));
  }

  const KeyLines& lines_;
  const Comparison& run_;
  BundleReader store_;
  Report& report_;
  std::set<const BundleLine*> absent_;
  std::set<const BundleLine*> used_;
};

// How the files fare under one key by itself.
struct Try {
  const KeyLines* lines;
  std::optional<Finding> objection;
  std::vector<std::size_t> failures;
  std::size_t missing;

  // Among equals, a key that accepts comes first, and one that is merely revoked before one that fails.
  [[nodiscard]] std::pair<std::size_t, std::size_t> distance() const {
    const std::size_t misses = failures.size() + missing;
    return {misses, distance_of(objection     ? objection->status
                                : misses == 0 ? Status::valid
                                              : Status::wrong_note)};
  }
};

// Gives each valid file the verdict on the whole set.
void conclude_by_votes(const VoteCount& count, Job& job) {
  Report& report = job.report;
  report.endorsement = report.endorsements.keep(count.endorsement);
  if (count.shortfall && report.entries.empty())
    report.errors.push_back({Exit::rejected, count.shortfall->why});
  if (count.endorsement.signers.size() == 1 && !count.shortfall) return;  // as each file has it already
  for (Outcome& outcome : report.outcomes) {
    if (outcome.status != Status::valid) continue;
    outcome.key = count.endorsement.signers.front();
    outcome.endorsement = report.endorsement;
    if (count.shortfall) outcome.conclude(*count.shortfall);
  }
}

// Each key accepts the whole set or not at all. Returns the files that are missing under the key that counts.
Entries match_all(const std::vector<const KeyLines*>& candidates, const Policy& policy,
                  const Comparison& run) {
  Report& report = run.job.report;
  Entries missing;
  const KeyLines* shown = nullptr;
  const auto show = [&](const KeyLines* lines) {
    if (shown == lines) return;
    if (shown != nullptr) std::ranges::generate(report.outcomes, [] { return Outcome(); });
    missing = Matching(*(shown = lines), run).run();
  };
  const auto fails = [&report](std::size_t index) {
    return report.outcome_of(index).status != Status::valid &&
           report.outcome_of(index).status != Status::pending;
  };
  std::vector<Try> tries;
  for (const KeyLines* lines : candidates) {
    show(lines);
    tries.push_back({lines, objection_to_signer(lines->key, lines->terms().validity, policy),
                     places_where(report.entries.size(), run.job.threads, fails), missing.size()});
  }
  const Try& nearest = *std::ranges::min_element(tries, {}, &Try::distance);
  if (nearest.objection) {
    show(nearest.lines);
    // An empty shard has no file to carry it.
    if (nearest.failures.empty() && missing.empty())
      report.errors.push_back({Exit::rejected, nearest.objection->why});
    return missing;
  }
  // Where some files fail, the rest still need enough keys.
  std::vector<Vote> votes;
  std::string_view lost_vote;
  for (const Try& each : tries) {
    if (!each.objection && each.failures == nearest.failures && each.missing == nearest.missing) {
      votes.push_back({each.lines->key, each.lines->terms().note, each.lines->terms().validity});
    } else {
      lost_vote = each.objection ? std::string_view(each.objection->why.detail)
                                 : "it is of other files, or has another note";
    }
  }
  const VoteCount count = count_votes(votes, policy, lost_vote);
  show(*std::ranges::find(candidates, count.endorsement.signers.front(), &KeyLines::key));
  conclude_by_votes(count, run.job);
  return missing;
}

// A try takes time for every file, so a key with far too few lines gets none, unless no key has more.
void drop_hopeless(std::vector<const KeyLines*>& candidates, std::size_t files) {
  const auto size_of = [](const KeyLines* lines) { return lines->by_name.size(); };
  const KeyLines* const largest = std::ranges::max(candidates, {}, size_of);
  std::erase_if(candidates,
                [&](const KeyLines* lines) { return lines != largest && 2 * size_of(lines) < files; });
}

}  // namespace

void match_bundle(std::vector<const KeyLines*> candidates, const VerifyRequest& request, Listing listing,
                  Worklist& files, Job& job) {
  Report& report = job.report;
  const std::size_t listed = report.entries.size();
  if (!request.policy.any_name) drop_hopeless(candidates, listed);
  const auto skip = [&report](const Entry& entry) {
    report.skips.named.push_back({std::string(entry.name()), entry.skip_unless_named.value()});
  };
  Entries named;
  for (Entry& entry : listing.unless_named) {
    const auto names_it = [&](const KeyLines* lines) {
      return BundleReader(*lines, request.policy.name).line_for(0, entry) != nullptr;
    };
    std::ranges::any_of(candidates, names_it) ? named.push_back(std::move(entry)) : skip(entry);
  }
  report.add(std::move(named));
  const Filter filter(request, {Intent::verify});
  Policy alone = request.policy;
  alone.threshold = 1;
  alone.ed25519_keys.clear();
  alone.keeps_serials = false;
  Entries missing =
      match_all(candidates, request.policy,
                {alone, filter, listing, files, job, candidates.size() > 1 ? Keep::yes : Keep::no});
  for (std::size_t index = report.entries.size(); index-- > listed;) {  // those that only another key names
    if (report.outcomes[index].status != Status::pending) continue;
    skip(report.entries[index]);
    std::swap(report.entries[index], report.entries.back());
    std::swap(report.outcomes[index], report.outcomes.back());
    report.entries.pop_back();
    report.outcomes.pop_back();
  }
  filter.tell_of_matches(report.skips);
  report.add(std::move(missing));
  if (report.entries.size() != listed) report.sort_by_name();
}

}  // namespace falcongpu
