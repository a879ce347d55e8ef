#include "cli/report_guard.hpp"

#include <algorithm>
#include <filesystem>

#include "core/files/paths.hpp"
#include "core/keys/key_file.hpp"
#include "core/sources/report_place.hpp"
#include "core/stores/appended_store.hpp"

namespace falcongpu::cli {
namespace {

bool is_signed(const std::string& path) {
  return is_present(concat(path, kSidecarEnding)) || is_present(concat(path, kRawEnding));
}

}  // namespace

bool is_signed_work(const std::string& path) {
  if (output_descriptor(path) || !std::filesystem::is_regular_file(path)) return false;
  const std::string start = start_of_file(path);
  return is_signed(path) || without_signature_ending(path) || path.ends_with(".key") ||
         path.ends_with(".pub") || holds_lines(start) || is_signing_log(path) ||
         start.find("-----BEGIN") != std::string::npos || may_hold_keys(path) ||
         algorithm_of_signature(bytes_of(start)) != nullptr ||
         (!start.empty() && ends_in_signature(InputFile(path, Links::follow)));
}

ReportGuard::ReportGuard(const Scope& scope, const RunOptions& options, std::vector<std::string> lists,
                         std::vector<std::string> inputs)
    : scope_(scope), options_(options), lists_(std::move(lists)), inputs_(std::move(inputs)) {
  lists_.push_back(scope.selection.manifest.value_or(""));
  inputs_.insert(inputs_.end(), lists_.begin(), lists_.end());
  inputs_.insert(inputs_.end(), options.key_paths.begin(), options.key_paths.end());
  inputs_.insert(inputs_.end(),
                 {scope.layout.bundle, options.records.value_or(""), scope.layout.signature.value_or("")});
}

// Keys, signatures and signed files, whether or not this job uses them.
void ReportGuard::refuse_to_replace_signed_work() const {
  const std::string target = through_links(scope_.report);
  if (output_descriptor(scope_.report) || !std::filesystem::is_regular_file(target)) return;
  if (start_of_file(target).empty() ? !is_signed(target) && !is_signing_log(target)
                                    : is_free_for_report(target))
    return;
  if (target != scope_.report)  // a stranger may have put it there
    throw report_in_the_way(scope_.report, "is a link to a file that is not a report");
  if (is_signed_work(target))
    throw report_in_the_way(scope_.report,
                            "would overwrite a key, a signature or a signed file, or a log of signatures");
}

void ReportGuard::check_before_work() const {
  const std::string& path = scope_.report;
  const std::vector<std::string>& operands = scope_.selection.paths;
  if (path.empty() || path == "-") return;
  if (leads_out_of_tree(scope_.selection, path))
    throw report_in_the_way(path, "is a link that leads out of the tree");
  const auto is_it = [&path](const std::string& input) { return !input.empty() && input_is_at(input, path); };
  const bool near_inputs = some_folder_holds(options_.key_paths, path) || some_folder_holds(operands, path) ||
                           std::ranges::any_of(operands, is_it);
  if (std::ranges::any_of(inputs_, is_it) || (near_inputs && !is_free_for_report(path)))
    throw report_in_the_way(path);
  refuse_to_replace_signed_work();
  if (scope_.selection.follows_links && !is_free_for_report(path))
    throw report_in_the_way(path, "would overwrite a file that a link may lead to");
  require_writable(path);
}

// A link that led nowhere at first may now lead to a new signature.
void ReportGuard::check_before_writing(const Report& report) const {
  const std::string& path = scope_.report;
  if (path.empty() || is_free_for_report(path)) return;
  refuse_to_replace_signed_work();
  const bool root_may_be_wrong =
      scope_.selection.root &&
      (!report.errors.empty() || report.tally().counts.at(static_cast<std::size_t>(Status::missing)) != 0);
  // A link among listed files may be a stranger's.
  if (report.knows_listed_names && !root_may_be_wrong && absolute_path(path) == real_path(path)) return;
  for (const std::string& list : lists_) {
    if (!list.empty() && could_be_listed(scope_, list))
      throw report_in_the_way(path, "would overwrite a file that may be listed");
  }
}

}  // namespace falcongpu::cli
