#include <algorithm>

#include "core/formats/sidecar.hpp"
#include "core/jobs/ticket_table.hpp"
#include "core/jobs/verify.hpp"
#include "core/pipeline/verifier.hpp"

namespace falcongpu {
namespace {

class SidecarVerifier {
 public:
  SidecarVerifier(const Expectations& expected, const PublicKeys& keys, Verifier& verifier, Job& job,
                  const Content* known)
      : expected_(expected),
        keys_(keys),
        files_(job.report.files),
        known_(known),
        reader_(job.progress, [this] { flush(); }),
        queue_(verifier, [this](Ticket ticket, Verdict verdict) { take_verdict(ticket, verdict); }) {}

  void handle(std::size_t index) {
    if (files_[index].status == Status::pending) attempt(files_[index], [&] { examine(index); });
  }
  void flush() { queue_.flush(); }

 private:
  // What a trusted line will mean for its file if the signature verifies.
  struct Prospect {
    std::size_t index;
    Finding finding;
    Fingerprint key;
    std::optional<Digest> digest;
  };

  static std::string sidecar_path(const FileItem& file) { return concat(file.path, kSidecarEnding); }

  void examine(std::size_t index) {
    FileItem& file = files_[index];
    const std::optional<Sidecar> sidecar = reader_.sidecar_of(file);
    if (!sidecar) return conclude_without_signature(file, kSidecarEnding, reader_);

    std::vector<std::pair<const Line*, KeyIndex>> trusted;
    HashSet hashes;
    for (const Sidecar::Entry& entry : sidecar->entries) {
      const std::optional<KeyIndex> key = keys_.find(entry.line.key);
      if (!key) continue;
      trusted.emplace_back(&entry.line, *key);
      hashes.add(entry.line.digest.kind);
    }
    Content content;
    try {
      content = known_ != nullptr ? *known_
                                  : reader_.read(file, trusted.empty() ? HashSet(HashKind::sha256) : hashes);
    } catch (const FileError& error) {
      return fail_signed_file(file, error);
    }
    record(content, HashKind::sha256, file);
    if (trusted.empty()) return conclude_untrusted(file, *sidecar);

    for (const auto& [line, key] : trusted) {
      const Ticket ticket = prospects_.take();
      prospects_[ticket] = {index, judge(line->claim(), content, file, expected_), line->key,
                            content.digest(line->digest.kind)};
      if (line->degree == keys_[key].degree()) {
        queue_.add(key, statement_of(line->key, line->claim()), line->signature, ticket);
      } else {
        take_verdict(ticket, Verdict::malformed);
      }
    }
  }

  static void conclude_untrusted(FileItem& file, const Sidecar& sidecar) {
    if (!sidecar.fault.empty())
      return file.conclude(
          {Status::malformed, {sidecar.fault, "fetch the signature again, or sign the file again"}});
    file.key = sidecar.entries.front().line.key;
    file.conclude(signed_by_others(sidecar.entries.front().line.key));
  }

  // One good line is enough. Failing that, the nearest miss is reported.
  void take_verdict(Ticket ticket, Verdict verdict) {
    Prospect prospect = std::move(prospects_[ticket]);
    prospects_.give_back(ticket);
    FileItem& file = files_[prospect.index];
    if (verdict != Verdict::valid) prospect.finding = bad_signature(verdict, sidecar_path(file));
    if (file.status != Status::pending && file.status <= prospect.finding.status) return;
    file.conclude(std::move(prospect.finding));
    file.key = prospect.key;
    file.digest = prospect.digest;
  }

  const Expectations& expected_;
  const PublicKeys& keys_;
  std::vector<FileItem>& files_;
  const Content* known_;
  ContentReader reader_;
  TicketTable<Prospect> prospects_;
  VerifyQueue queue_;
};

}  // namespace

void verify_sidecars(const Expectations& expected, const PublicKeys& keys, Job& job, const Content* known) {
  const Plan plan = job.engine.plan_for_files(job.report.files.size());
  Verifier verifier(job.engine.backend(), keys, plan);
  work_through(job.report.files, "verifying", job,
               [&] { return SidecarVerifier(expected, keys, verifier, job, known); });
}

}  // namespace falcongpu
