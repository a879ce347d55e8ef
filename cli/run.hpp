// What sign and verify do around their work: progress, messages, the report and the exit status.
#pragma once

#include "cli/options.hpp"

namespace falcongpu::cli {

class Run {
 public:
  // `inputs` are further files that the report must not overwrite.
  Run(Intent intent, const RunOptions& options, const Selection& selection, std::vector<std::string> inputs);

  [[nodiscard]] Report& report() { return report_; }

  // Catches whatever `work` throws, and always ends in a report that agrees with the status returned.
  Exit carry_out(const std::function<void()>& work);

  // For `work` to call once it has its keys.
  void with_job(const PerDegree<bool>& degrees, const std::function<void(Job&)>& action);

 private:
  void check_report_path() const;
  void check_report_beside_lists() const;
  void print_failures() const;
  void print_problems() const;
  void print_summary(const Tally& tally, double seconds) const;

  Intent intent_;
  const RunOptions& options_;
  const Selection& selection_;
  std::vector<std::string> inputs_;
  std::vector<std::string> lists_;  // and the bundle that is verified
  Report report_;
};

// A script that asked for a report gets one even when the command line itself is refused.
void report_usage_error(const std::vector<std::string>& arguments, const Explanation& why);

// In a catch block: the exception as a message.
Explanation explain_current_exception();

}  // namespace falcongpu::cli
