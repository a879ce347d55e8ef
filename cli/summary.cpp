#include "cli/summary.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cli/console.hpp"
#include "cli/hints.hpp"

namespace falcongpu::cli {
namespace {

constexpr std::size_t kMostFailuresShown = 100;
constexpr std::size_t kMostAlikeShown = 10;
constexpr std::size_t kMostWarningsShown = 10;
constexpr std::size_t kMostSignersShown = 3;

void mention_rest(std::size_t all, std::size_t shown, std::string_view what) {
  if (all > shown)
    print_diagnostic(concat("falcongpu: and ", counted(all - shown, what), "; --report lists them all\n"));
}

// Failures with one status and one hint.
struct Alike {
  Status status;
  Code code;
  std::string_view subject;
  std::vector<std::size_t> shown = {};
  std::size_t count = 0;
};

std::string describe(const Endorsement& endorsement) {
  constexpr std::size_t kDigits = 16;
  const std::vector<Fingerprint>& signers = endorsement.signers;
  std::string text = signers.size() == 1 ? "key " : "keys ";
  for (std::size_t at = 0; at < std::min(signers.size(), kMostSignersShown); ++at)
    text += concat(at == 0 ? "" : " ", to_hex(signers[at]).substr(0, kDigits));
  if (signers.size() > kMostSignersShown)
    text += concat(" and ", with_commas(signers.size() - kMostSignersShown), " more");
  const Terms terms = endorsement.terms.value_or(Terms{});
  if (!terms.note.empty()) text += ", note " + printable(excerpt(terms.note));
  if (terms.validity.serial) text += concat(", serial ", *terms.validity.serial);
  if (terms.validity.expires) text += concat(", expires ", terms.validity.expires->text());
  return text;
}

// The commonest first.
std::string who_signed(const Tally& tally) {
  std::vector<std::pair<const Endorsement*, u64>> all(tally.endorsed.begin(), tally.endorsed.end());
  std::ranges::sort(all, [](const auto& one, const auto& other) {
    return one.second != other.second ? one.second > other.second : *one.first < *other.first;
  });
  std::string text;
  for (const auto& [endorsement, files] : std::span(all).first(std::min(all.size(), kMostSignersShown)))
    text += concat(all.size() == 1 ? "" : counted(files, "file") + " ", "signed by ", describe(*endorsement),
                   "\n");
  if (all.size() > kMostSignersShown)
    text += concat("and ", counted(all.size() - kMostSignersShown, "other combination"),
                   " of key, note, serial and expiry\n");
  return text;
}

std::string changes_in(const Report& report, const Tally& tally) {
  const std::array<std::pair<u64, const char*>, 4> changes = {
      {{tally.count_of(Change::first), " new"},
       {tally.count_of(Change::same_content), " signed again"},
       {tally.count_of(Change::replaced), " replaced"},
       {report.removed.size(), " removed"}}};
  std::string text;
  for (const auto& [count, word] : changes) {
    if (count != 0) text += concat(text.empty() ? "; " : ", ", with_commas(count), word);
  }
  return text;
}

}  // namespace

void print_failures(const Report& report) {
  std::vector<Alike> groups;
  std::size_t shown = 0;
  std::size_t without_a_group = 0;
  for (std::size_t index = 0; index < report.entries.size(); ++index) {
    const Outcome& outcome = report.outcome_of(index);
    if (!outcome.why) continue;
    auto group = std::ranges::find_if(groups, [&outcome](const Alike& each) {
      return each.status == outcome.status && each.code == outcome.why->code &&
             each.subject == outcome.why->subject;
    });
    if (group == groups.end() && shown == kMostFailuresShown) {
      ++without_a_group;
      continue;
    }
    if (group == groups.end())
      group = groups.insert(group, {outcome.status, outcome.why->code, outcome.why->subject});
    if (++group->count > kMostAlikeShown || shown == kMostFailuresShown) continue;
    group->shown.push_back(index);
    ++shown;
  }
  for (const Alike& group : groups) {
    for (const std::size_t index : group.shown)
      print_failure(report.entries[index].name(), report.outcome_of(index));
    mention_rest(group.count, group.shown.size(), "more such failure");
    print_hint(*report.outcome_of(group.shown.front()).why);
  }
  mention_rest(without_a_group, 0, "more failure");
}

void print_problems(const Report& report) {
  for (const Problem& problem : report.errors) print_error(problem.why);
  if (report.is_dry_run && !report.warnings.all().empty())
    print_diagnostic("falcongpu: note: this is a dry run; a real one would give these warnings\n");
  for (std::size_t i = 0; i < std::min(report.warnings.all().size(), kMostWarningsShown); ++i)
    print_warning(report.warnings.all()[i]);
  mention_rest(report.warnings.all().size(), kMostWarningsShown, "more warning");
}

void print_notes(const Report& report) {
  const std::set<std::string>& notes = report.warnings.notes();
  const std::size_t shown = std::min(notes.size(), kMostWarningsShown);
  std::for_each_n(notes.begin(), shown, [](const std::string& note) {
    print_diagnostic(concat("falcongpu: note: ", printable(note), "\n"));
  });
  if (notes.size() > shown)
    print_diagnostic(concat("falcongpu: and ", counted(notes.size() - shown, "more note"), "\n"));
}

std::string summary_of(const Report& report, const Tally& tally, std::string_view noun, double seconds,
                       int descriptor) {
  const Counts& counts = tally.counts;
  const bool good = report.exit(tally) == Exit::good;
  const u64 total = std::accumulate(counts.begin(), counts.end(), u64{0});
  if (total == 0 && !good) return "";
  const auto count_of = [&counts](Status status) { return counts.at(static_cast<std::size_t>(status)); };
  const bool all_passed =
      count_of(Status::valid) + count_of(Status::newly_signed) + count_of(Status::unchanged) == total;
  std::string line = coloured(good ? "OK" : "FAILED", good ? Colour::green : Colour::red, descriptor);
  if (!good && all_passed) {  // counts would read as if those files had failed
    return concat(line, ": stopped by the error above, after ", counted(total, noun), " (", report.backend,
                  ", ", duration_text(seconds), ")\n");
  }
  line += concat(": ", counted(total, noun));
  const char* separator = ": ";
  for (std::size_t status = 0; status < kStatuses; ++status) {
    if (counts[status] != 0)
      line += concat(std::exchange(separator, ", "), with_commas(counts[status]), " ",
                     name_of(static_cast<Status>(status)));
  }
  line += changes_in(report, tally);
  separator = "; ";
  if (const u64 skipped = report.skips.count() + tally.pending; skipped != 0)
    line += concat(std::exchange(separator, ", "), with_commas(skipped), " skipped");
  if (report.skips.signature_files != 0)
    line += concat(separator, counted(report.skips.signature_files, "signature file"));
  if (!report.pruned.empty()) line += concat("; ", counted(report.pruned.size(), "sidecar"), " pruned");
  if (!report.dropped_keys.empty())
    line += concat("; ", counted(report.dropped_keys.size(), "key"), " dropped");
  if (report.is_dry_run) line += "; a dry run, so nothing was written";
  return concat(line, " (", report.backend, ", ", duration_text(seconds), ")\n", who_signed(tally));
}

}  // namespace falcongpu::cli
