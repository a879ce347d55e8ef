#include "core/jobs/forecast.hpp"

#include <algorithm>

#include "core/entries/content_reader.hpp"
#include "core/files/input.hpp"
#include "core/files/paths.hpp"
#include "core/stores/bundle_index.hpp"
#include "core/stores/signature_files.hpp"

namespace falcongpu {
namespace {

constexpr u64 kSamples = 32;

Workload all_anew(const SignRequest& request, const PublicKeys& keys) {
  return {.signatures = keys.size(), .files = request.reads_ahead() ? 1U : 0U};
}

class Sampling {
 public:
  Sampling(const SignRequest& request, const PublicKeys& keys, Job& job)
      : request_(request), keys_(keys), files_(job.report.entries), reader_(job) {}

  bool is_signed_already(u64 sample) {
    const Entry& file = files_[sample * files_.size() / kSamples];
    try {
      if (request_.layout.beside == Beside::raw_signature) return is_present(concat(file.path, kRawEnding));
      if (request_.layout.has_sidecars())
        return holds_current_line(read_sidecar(concat(file.path, kSidecarEnding)).value_or(Sidecar{}));
      constexpr std::size_t kSomeLines = 1 << 14;
      const InputFile bundle(request_.layout.bundle, Links::follow);
      return sample * files_.size() / kSamples < bundle.size() / kUsualLineBytes &&
             holds_current_line(
                 parse_sidecar(bundle.read_at(sample * bundle.size() / kSamples, kSomeLines), ""));
    } catch (const FileError&) {
      return false;
    }
  }

 private:
  // Of the first line by one of the run's keys.
  bool holds_current_line(const Sidecar& lines) {
    const auto ours = std::ranges::find_if(lines.entries, [this](const Sidecar::Entry& entry) {
      return keys_.find(entry.line.key).has_value();
    });
    if (ours == lines.entries.end()) return false;
    const Line& line = ours->line;
    const auto file = std::ranges::lower_bound(files_, std::string_view(line.name), {}, &Entry::name);
    if (file == files_.end() || file->name() != line.name || file->settled || line.terms != request_.terms ||
        (line.kind == Kind::file && request_.hash.value_or(line.digest.kind) != line.digest.kind)) {
      return false;
    }
    if (file->origin == Origin::kept) return true;
    if (request_.trust_digests) return Content::as_listed(*file->listed).is(line.kind, line.digest);
    const std::optional<Content> content = reader_.read_if_small(*file, line.digest.kind);
    return !content || content->is(line.kind, line.digest);
  }

  const SignRequest& request_;
  const PublicKeys& keys_;
  const Entries& files_;
  ContentReader reader_;
};

}  // namespace

Workload least_work_for_a_file(const SignRequest& request, const PublicKeys& keys) {
  Workload each = all_anew(request, keys);
  const bool none_is_signed = request.layout.beside == Beside::nothing && !is_present(request.layout.bundle);
  if (!request.force && !none_is_signed) std::swap(each.signatures, each.verifications);
  return each;
}

Workload work_by_samples(const SignRequest& request, const PublicKeys& keys, Job& job) {
  Workload work = all_anew(request, keys) * job.report.entries.size();
  Sampling sampling(request, keys, job);
  u64 current = 0;
  for (u64 sample = 0; sample < kSamples; ++sample) current += sampling.is_signed_already(sample) ? 1 : 0;
  work.verifications = work.signatures * current / kSamples;
  work.signatures -= work.verifications;
  return work;
}

void forecast_signing(const SignRequest& request, const PublicKeys& keys, u64 bytes, Job& job) {
  Workload work = all_anew(request, keys) * job.report.entries.size();
  work.bytes = bytes = request.reads_ahead() ? bytes : 0;
  if (!job.engine.would_start_gpu_for(work)) return;
  if (least_work_for_a_file(request, keys).signatures == 0) work = work_by_samples(request, keys, job);
  work.bytes = bytes;
  job.engine.expect(work);
}

}  // namespace falcongpu
