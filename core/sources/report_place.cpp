#include "core/sources/report_place.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/files/output.hpp"
#include "core/files/paths.hpp"
#include "core/lists/list_formats.hpp"

namespace falcongpu {

std::string start_of_file(const std::string& path) try {
  return InputFile(path, Links::follow).read_at(0, 4096);
} catch (const FileError& error) {
  if (error.code() == Code::system_failed) throw;  // what a failing disk hides must not be replaced
  return "";
}

bool is_free_for_report(const std::string& path) {
  std::error_code ignored;
  if (output_descriptor(path) || !std::filesystem::is_regular_file(path, ignored)) return true;
  const std::string start = start_of_file(path);
  return std::filesystem::file_size(path, ignored) == 0 ||
         (trimmed(without_bom(start)).starts_with('{') &&
          start.find(concat('"', kReportFamily)) != std::string::npos);
}

bool could_be_listed(const Scope& scope, const std::string& list_path) {
  const auto holds_report = [&report = scope.report](const ListRoot& root) {
    return relative_to(root.prefix, report) || really_lies_in(root.prefix, report);
  };
  return holds_report(root_of_list(list_path, ListKind::lines, scope.selection.root)) ||
         std::ranges::any_of(list_formats(), [&](const ListFormat& format) {
           return holds_report(root_of_list(list_path, format.kind, {}));
         });
}

void require_report_unlisted(const std::string& report, const Entries& listed, unsigned threads) {
  if (report.empty() || output_descriptor(report)) return;
  struct stat ours {};
  const bool exists = stat(report.c_str(), &ours) == 0;
  const bool is_free = is_free_for_report(report);
  const auto is_the_report = [&](std::size_t index) {
    const Entry& file = listed[index];
    if (is_free && !file.has_listed_digest()) return false;
    // It may be a download that lies elsewhere.
    if (!is_free && last_component(file.path) == last_component(report)) return true;
    struct stat theirs {};
    const bool may_be = exists ? stat(file.path.c_str(), &theirs) == 0 && theirs.st_ino == ours.st_ino
                               : last_component(file.path) == last_component(report);
    return may_be && same_file(file.path, report);
  };
  if (!places_where(listed.size(), threads, is_the_report).empty())
    throw report_in_the_way(report, "would take the place of a listed file");
}

}  // namespace falcongpu
