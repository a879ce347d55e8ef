#include "core/jobs/report_place.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/jobs/listed_files.hpp"

namespace falcongpu {

bool is_free_for_report(const std::string& path) {
  std::error_code ignored;
  if (output_descriptor(path) || !std::filesystem::is_regular_file(path, ignored)) return true;
  try {
    const std::string start = InputFile(path, Links::follow).read_at(0, 4096);
    return start.empty() || (trimmed(without_bom(start)).starts_with('{') &&
                             start.find(concat('"', kReportFamily)) != std::string::npos);
  } catch (const FileError&) {
    return false;
  }
}

bool could_be_listed(const Selection& selection, const std::string& list_path) {
  const std::array roots = {root_of_list(list_path, ManifestKind::debian_packages, {}).prefix,
                            root_of_list(list_path, ManifestKind::checksums, selection.root).prefix};
  return std::ranges::any_of(roots, [&report = selection.report](const std::string& root) {
    return relative_to(root, report) || really_lies_in(root, report);
  });
}

void require_report_unlisted(const Selection& selection, const std::vector<FileItem>& listed,
                             unsigned threads) {
  const std::string& report = selection.report;
  if (report.empty() || output_descriptor(report)) return;
  struct stat ours {};
  const bool exists = stat(report.c_str(), &ours) == 0;
  const auto is_the_report = [&](std::size_t index) {
    const FileItem& file = listed[index];
    if (!file.has_listed_digest()) return false;
    struct stat theirs {};
    const bool may_be = exists ? stat(file.path.c_str(), &theirs) == 0 && theirs.st_ino == ours.st_ino
                               : last_component(file.path) == last_component(report);
    return may_be && same_file(file.path, report);
  };
  if (!places_where(listed.size(), threads, is_the_report).empty())
    throw ReportInTheWay(report, "would take the place of a listed file");
}

}  // namespace falcongpu
