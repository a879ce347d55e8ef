// Where a report may not go. See falcongpu(1), WHAT IS WRITTEN.
#pragma once

#include "core/sources/listing.hpp"

namespace falcongpu {

inline constexpr std::string_view kReportFamily = "falcongpu-report/";

// The report's path leads to one of the job's inputs, so no report is written.
inline Error report_in_the_way(const std::string& path,
                               std::string_view cause = "would overwrite a file of this job") {
  return {Code::report_in_the_way, concat("the report ", path, " ", cause)};
}

// Enough to tell what it is; empty if it cannot be read.
std::string start_of_file(const std::string& path);

// Whether writing a report there would lose nothing but an earlier report.
bool is_free_for_report(const std::string& path);

// Whether a list or bundle at `list_path` could name the report's path.
bool could_be_listed(const Scope& scope, const std::string& list_path);

// Throws if a list names the report's path, or a link to it. A list without digests may name an old report.
void require_report_unlisted(const std::string& report, const Entries& listed, unsigned threads);

}  // namespace falcongpu
