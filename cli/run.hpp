// What sign and verify do around their work: progress, messages, the report and the exit status.
#pragma once

#include "cli/report_guard.hpp"

namespace falcongpu::cli {

class Run {
 public:
  Run(Intent intent, const RunOptions& options, const Scope& scope, ReportGuard guard)
      : intent_(intent), options_(options), scope_(scope), guard_(std::move(guard)) {}

  [[nodiscard]] Report& report() { return report_; }

  // Catches whatever `work` throws, and always ends in a report that agrees with the status returned.
  Exit carry_out(const std::function<void()>& work);

 private:
  void print_summary(const Tally& tally, double seconds) const;

  Intent intent_;
  const RunOptions& options_;
  const Scope& scope_;
  ReportGuard guard_;
  Report report_;
};

// Runs a job as the only one of this process, with a progress bar unless it is quiet.
void run_job(EngineOptions options, Algorithms algorithms, bool quiet, Report& report,
             const std::function<void(Job&)>& action);

// A script that asked for a report gets one even when the command line itself is refused.
void report_usage_error(const std::vector<std::string>& arguments, const Explanation& why);

}  // namespace falcongpu::cli
