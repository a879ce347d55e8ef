#include "core/jobs/report.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/formats/json.hpp"

namespace falcongpu {
namespace {

void append_file(std::string& out, const FileItem& file) {
  out += '{';
  append_name_member(out, file.name());
  out.append(R"(,"status":")").append(name_of(file.status)).append(1, '"');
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
  if (file.why) {
    out += R"(,"detail":)";
    append_json_string(out, file.why->detail);
  }
  out += '}';
}

void append_skipped(std::string& out, std::string_view name, Skip why) {
  constexpr std::array<std::string_view, static_cast<std::size_t>(Skip::unfinished) + 1> kWords = {
      "",       "excluded",  "other-shard", "signature", "orphan",     "bundle",
      "report", "temporary", "list",        "folder",    "other-form", "unfinished"};
  out += '{';
  append_name_member(out, name);
  out.append(R"(,"why":")").append(kWords.at(static_cast<std::size_t>(why))).append("\"}");
}

std::vector<std::pair<std::string_view, Skip>> skipped_in(const Report& report, const Tally& tally) {
  std::vector<std::pair<std::string_view, Skip>> all;
  all.reserve(report.skips.named.size() + tally.pending);
  for (const Skipped& skipped : report.skips.named) all.emplace_back(skipped.name, skipped.why);
  for (const FileItem& file : std::span(report.files).first(tally.pending == 0 ? 0 : report.files.size())) {
    if (file.status == Status::pending) all.emplace_back(file.name(), Skip::unfinished);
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

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, kStatuses> kNames = {
      "pending", "signed",    "unchanged", "valid",    "wrong-note", "renamed", "changed",
      "invalid", "malformed", "untrusted", "unsigned", "missing",    "error"};
  return kNames.at(static_cast<std::size_t>(status));
}

Exit exit_for(Status status) {
  if (status == Status::pending || status == Status::error) return Exit::unfinished;
  return status <= Status::valid ? Exit::good : Exit::rejected;
}

void FileItem::conclude(Finding finding) {
  status = finding.status;
  why = finding.why.detail.empty() ? nullptr : std::make_unique<Explanation>(std::move(finding.why));
}

void FileItem::fail(const FileError& error) {
  if (error.absent() && source == Source::listed) {
    conclude({Status::missing, {"it is listed, but there is no such file", "restore it, or check --root"}});
  } else {
    conclude({Status::error, {error.what(), error.hint()}});
  }
}

void Skips::absorb(Skips&& more) {
  std::ranges::move(more.named, std::back_inserter(named));
  unnamed += more.unnamed;
  signature_files += more.signature_files;
  other_shards_have_files |= more.other_shards_have_files;
}

void Report::warn(Explanation warning) {
  const std::lock_guard lock(mutex_);
  warnings.push_back(std::move(warning));
}

Tally Report::tally() const {
  Counts counts = records;
  for (const FileItem& file : files) ++counts.at(static_cast<std::size_t>(file.status));
  const u64 pending = std::exchange(counts.at(static_cast<std::size_t>(Status::pending)), 0);
  return {counts, pending};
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
                           std::to_string(seconds), R"(,"counts":{)");
  const Counts& all = tally.counts;
  for (std::size_t status = 0; status < kStatuses; ++status) {
    if (all[status] != 0)
      out +=
          concat(out.back() == '{' ? "\"" : ",\"", name_of(static_cast<Status>(status)), "\":", all[status]);
  }
  out += '}';
  append_strings(out, "errors", errors, [](const Problem& problem) { return problem.why.detail; });
  append_strings(out, "warnings", warnings, [](const Explanation& warning) { return warning.detail; });
  if (!pruned.empty()) append_strings(out, "pruned", pruned, [](const std::string& name) { return name; });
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
  for (const FileItem& file : files) {
    if (file.status == Status::pending) continue;
    begin_entry();
    append_file(out, file);
  }
  emit(out + "]}\n");
}

void sort_by_name(std::vector<FileItem>& files) {
  if (std::ranges::is_sorted(files, {}, &FileItem::name)) return;
  std::vector<FileItem*> order;  // items are large, so each moves once
  order.reserve(files.size());
  for (FileItem& file : files) order.push_back(&file);
  std::ranges::stable_sort(order, {}, &FileItem::name);
  std::vector<FileItem> sorted;
  sorted.reserve(files.size());
  for (FileItem* file : order) sorted.push_back(std::move(*file));
  files = std::move(sorted);
}

}  // namespace falcongpu
