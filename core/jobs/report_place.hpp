// Where a report may not go. See falcongpu(1), WHAT IS WRITTEN.
#pragma once

#include "core/jobs/selection.hpp"

namespace falcongpu {

// The report's path leads to one of the job's inputs, so no report is written.
class ReportInTheWay : public Error {
 public:
  explicit ReportInTheWay(const std::string& path, const char* cause = "would overwrite a file of this job")
      : Error(concat("--report ", path, " ", cause), "choose another name for the report") {}
};

// Whether writing a report there would lose nothing but an earlier report.
bool is_free_for_report(const std::string& path);

// Whether a list or bundle at `list_path` could name the report's path.
bool could_be_listed(const Selection& selection, const std::string& list_path);

// Throws if a list gives a digest for the report's path, or for a link to it.
void require_report_unlisted(const Selection& selection, const std::vector<FileItem>& listed,
                             unsigned threads);

}  // namespace falcongpu
