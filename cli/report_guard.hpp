// Keeps the report from overwriting what it must not. The listing has its own checks, for the job's files.
#pragma once

#include "cli/options.hpp"

namespace falcongpu::cli {

// Whether a key, a signature or a signed file lies there.
bool is_signed_work(const std::string& path);

// Both checks throw an Error with Code::report_in_the_way.
class ReportGuard {
 public:
  // `lists` are the lists and the bundle that the job reads, and `inputs` its other files. Either may be
  // empty.
  ReportGuard(const Scope& scope, const RunOptions& options, std::vector<std::string> lists,
              std::vector<std::string> inputs);

  void check_before_work() const;
  void check_before_writing(const Report& report) const;

 private:
  void refuse_to_replace_signed_work() const;

  const Scope& scope_;
  const RunOptions& options_;
  std::vector<std::string> lists_;
  std::vector<std::string> inputs_;
};

}  // namespace falcongpu::cli
