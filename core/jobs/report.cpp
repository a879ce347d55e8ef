#include "core/jobs/report.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/entries/worklist.hpp"
#include "core/formats/json.hpp"
#include "core/sources/report_place.hpp"

namespace falcongpu {
namespace {

void append_endorsement(std::string& out, const Endorsement& endorsement) {
  out += R"(,"signers":[)";
  for (const Fingerprint& key : endorsement.signers) {
    append_hex(out += out.back() == '[' ? "\"" : ",\"", key);
    out += '"';
  }
  out += ']';
  if (!endorsement.terms) return;
  append_json_string(out += R"(,"note":)", endorsement.terms->note);
  append_validity_members(out, endorsement.terms->validity);
}

void append_file(std::string& out, std::string_view name, const Outcome& file) {
  out += '{';
  append_name_member(out, name);
  out.append(R"(,"status":")").append(name_of(file.status)).append(1, '"');
  if (file.status == Status::newly_signed)
    out += file.change == Change::replaced ? R"(,"change":"replaced")" : R"(,"change":"new")";
  if (file.key) {
    out += R"(,"key":")";
    append_hex(out, *file.key);
    out += '"';
  }
  if (file.digest) {
    out.append(R"(,"hash":")").append(name_of(file.digest->kind)).append(R"(","digest":")");
    append_hex(out, file.digest->bytes());
    out += '"';
  }
  if (file.size) out.append(R"(,"size":)").append(std::to_string(*file.size));
  if (file.endorsement != nullptr) append_endorsement(out, *file.endorsement);
  if (file.why) {
    out += R"(,"detail":)";
    append_json_string(out, file.why->detail);
  }
  out += '}';
}

void append_skipped(std::string& out, std::string_view name, Skip why) {
  constexpr std::array<std::string_view, static_cast<std::size_t>(Skip::unfinished) + 1> kWords = {
      "",          "",     "excluded", "other-shard", "signature", "orphan", "bundle",    "report",
      "temporary", "list", "folder",   "other-form",  "not-named", "absent", "unfinished"};
  out += '{';
  append_name_member(out, name);
  out.append(R"(,"why":")").append(kWords.at(static_cast<std::size_t>(why))).append("\"}");
}

std::vector<std::pair<std::string_view, Skip>> skipped_in(const Report& report, const Tally& tally) {
  std::vector<std::pair<std::string_view, Skip>> all;
  all.reserve(report.skips.named.size() + tally.pending);
  for (const Skipped& skipped : report.skips.named) all.emplace_back(skipped.name, skipped.why);
  for (std::size_t index = 0; tally.pending != 0 && index < report.entries.size(); ++index) {
    if (report.outcome_of(index).status == Status::pending)
      all.emplace_back(report.entries[index].name(), Skip::unfinished);
  }
  std::ranges::sort(all);
  return all;
}

template <class Items, class Text>
void append_strings(std::string& out, std::string_view member, const Items& items, Text text) {
  out.append(",\"").append(member).append("\":[");
  for (const auto& item : items) {
    if (out.back() != '[') out += ',';
    append_json_string(out, text(item));
  }
  out += ']';
}

}  // namespace

Exit exit_for(Status status) {
  if (status == Status::pending || status == Status::error) return Exit::unfinished;
  const bool good = status == Status::newly_signed || status == Status::unchanged || status == Status::valid;
  return good ? Exit::good : Exit::rejected;
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, kStatuses> kNames = {
      "pending",  "signed",     "unchanged", "valid",   "too-few-signers", "revoked",   "expired",
      "too-old",  "wrong-note", "renamed",   "changed", "invalid",         "malformed", "untrusted",
      "unsigned", "missing",    "error"};
  return kNames.at(static_cast<std::size_t>(status));
}

void Report::add(Entries more, unsigned threads) {
  resize_in_huge_pages(outcomes, entries.size() + more.size(), threads);
  if (entries.empty()) return entries.swap(more);
  std::ranges::move(more, std::back_inserter(entries));
}

void Report::sort_by_name() {
  const std::vector<std::size_t> order = order_by_name(entries);
  std::vector<Outcome> sorted_outcomes(order.size());  // first, so that a failure leaves the two in step
  rearrange(entries, order);
  for (std::size_t at = 0; at < order.size(); ++at) sorted_outcomes[at] = std::move(outcomes[order[at]]);
  if (!order.empty()) outcomes = std::move(sorted_outcomes);
}

Tally Report::tally() const {
  Tally tally = {records, 0};
  auto last = tally.endorsed.end();
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Outcome& outcome = outcome_of(index);
    ++tally.counts.at(static_cast<std::size_t>(outcome.status));
    if (outcome.status == Status::newly_signed) ++tally.changes.at(static_cast<std::size_t>(outcome.change));
    if (outcome.endorsement == nullptr || exit_for(outcome.status) != Exit::good) continue;
    if (last == tally.endorsed.end() || last->first != outcome.endorsement)
      last = tally.endorsed.try_emplace(outcome.endorsement).first;
    ++last->second;
  }
  tally.pending = std::exchange(tally.counts.at(static_cast<std::size_t>(Status::pending)), 0);
  return tally;
}

Exit Report::exit(const Tally& tally) const {
  Exit worst = Exit::good;
  for (const Problem& problem : errors) worst = std::max(worst, problem.exit);
  for (std::size_t status = 0; status < kStatuses; ++status) {
    if (tally.counts[status] != 0) worst = std::max(worst, exit_for(static_cast<Status>(status)));
  }
  return worst == Exit::good && tally.pending != 0 ? Exit::unfinished : worst;
}

void Report::write_json(std::string_view command, double seconds, const Tally& tally,
                        const Emit& emit) const {
  constexpr std::size_t kPiece = 1 << 20;
  std::string out = concat(R"({"format":")", kReportFamily, R"(1","command":")", command, R"(","exit":)",
                           static_cast<int>(exit(tally)), R"(,"backend":")", backend, R"(","seconds":)",
                           std::to_string(seconds), R"(,"time":")", time.text(), R"(","version":")",
                           FALCONGPU_VERSION, '"', is_dry_run ? R"(,"dry_run":true)" : "", R"(,"counts":{)");
  const Counts& all = tally.counts;
  for (std::size_t status = 0; status < kStatuses; ++status) {
    if (all[status] != 0)
      out +=
          concat(out.back() == '{' ? "\"" : ",\"", name_of(static_cast<Status>(status)), "\":", all[status]);
  }
  out += '}';
  append_strings(out, "errors", errors, [](const Problem& problem) { return problem.why.detail; });
  append_strings(out, "warnings", warnings.all(), [](const Explanation& warning) { return warning.detail; });
  if (!pruned.empty()) append_strings(out, "pruned", pruned, std::identity());
  if (!dropped_keys.empty())
    append_strings(out, "dropped_keys", dropped_keys, [](const Fingerprint& key) { return to_hex(key); });
  if (command == "sign") append_strings(out, "removed", removed, std::identity());
  const auto begin_entry = [&] {
    const char* const separator = out.back() == '[' ? "\n" : ",\n";
    if (out.size() >= kPiece) {
      emit(out);
      out.clear();
    }
    out += separator;
  };
  out += concat(R"(,"signature_files":)", skips.signature_files, R"(,"skipped":[)");
  for (const auto& [name, why] : skipped_in(*this, tally)) {
    begin_entry();
    append_skipped(out, name, why);
  }
  out += R"(],"files":[)";
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (outcome_of(index).status == Status::pending) continue;
    begin_entry();
    append_file(out, entries[index].name(), outcome_of(index));
  }
  emit(out + "]}\n");
}

}  // namespace falcongpu
