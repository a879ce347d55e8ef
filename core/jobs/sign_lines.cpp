#include "core/jobs/sign_lines.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/bundle_writer.hpp"
#include "core/jobs/findings.hpp"
#include "core/jobs/old_bundle.hpp"
#include "core/jobs/sidecar_writer.hpp"
#include "core/jobs/ticket_table.hpp"
#include "core/pipeline/signer.hpp"

namespace falcongpu {
namespace {

// What the threads share.
struct Signing {
  const SignRequest& request;
  const SecretKeys& keys;
  Job& job;
  Signer& signer;
  Verifier& verifier;
  SmallFileWriter& small_files;
  const SidecarWriter& sidecars;
  const OldBundle* old_bundle;
  BundleWriter* bundle;
};

// A file whose lines are on their way.
struct Draft {
  std::size_t index = 0;
  u32 lines_to_come = 0;
  bool signed_anew = false;
  std::vector<std::string> lines;  // for each of the run's keys
  Content content;
  std::optional<Sidecar> old_sidecar;
};

class LineSigner {
 public:
  explicit LineSigner(const Signing& signing)
      : run_(signing),
        files_(signing.job.report.files),
        reader_(signing.job.progress, [this] { flush(); }),
        statements_(signing.keys.size()),
        signing_(signing.signer,
                 [this](Ticket ticket, ByteView signature) { take_signature(ticket, signature); }),
        checking_(signing.verifier,
                  [this](Ticket ticket, Verdict verdict) { take_verdict(ticket, verdict); }) {}

  void handle(std::size_t index) {
    if (run_.bundle != nullptr && !run_.bundle->has_room_for(index)) {
      flush();
      run_.bundle->wait_for_room(index);
    }
    FileItem& file = files_[index];
    const Ticket place = drafts_.take();
    Draft& draft = drafts_[place];
    draft.index = index;
    if (file.status == Status::pending) attempt(file, [&] { examine(file, draft); });
    if (file.status == Status::pending) return ask_for_lines(place);
    drafts_.give_back(place);
    if (run_.bundle != nullptr) run_.bundle->put(index, {}, {});
  }

  void flush() {
    checking_.flush();
    signing_.flush();
  }

 private:
  [[nodiscard]] bool gets_sidecar(const FileItem& file) const {
    return has_sidecars(run_.request.selection.layout) && !file.bundle_only;
  }

  [[nodiscard]] HashKind hash_for(const FileItem& file, KeyIndex key) const {
    if (run_.request.hash) return *run_.request.hash;
    return file.listed && file.listed->digest ? file.listed->digest->kind
                                              : default_hash(run_.keys[key].degree());
  }

  [[nodiscard]] Claim claim_for(const Draft& draft, KeyIndex key) const {
    const FileItem& file = files_[draft.index];
    return {draft.content.kind, file.name(), draft.content.digest(hash_for(file, key)).value(),
            run_.request.note};
  }

  // Reads the old sidecar and the file, and concludes the file if it must not be signed.
  void examine(FileItem& file, Draft& draft) {
    draft.old_sidecar =
        gets_sidecar(file) && file.sidecar != Sighting::absent
            ? run_.sidecars.read_old(concat(file.path, kSidecarEnding), file.sidecar, &reader_.opener())
            : std::nullopt;
    const std::optional<Sidecar>& old = draft.old_sidecar;
    HashSet hashes = old ? run_.sidecars.hashes_of_others(*old) : HashSet();
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) hashes.add(hash_for(file, key));
    draft.content =
        run_.request.selection.trust_digests ? content_as_listed(*file.listed) : reader_.read(file, hashes);
    record(draft.content, hash_for(file, 0), file);
    if (!file.digest)
      return file.conclude(
          {Status::error,
           {"the list has no digest for it of the kind that --hash asks for", "leave out --hash"}});
    if (std::optional<Finding> difference = compare_with_list(draft.content, file))
      return file.conclude(std::move(*difference));
    if (std::optional<Finding> objection = old ? run_.sidecars.objection_to(*old, file) : std::nullopt)
      file.conclude(std::move(*objection));
  }

  [[nodiscard]] Bytes statement_for(const Draft& draft, KeyIndex key) const {
    return statement_of(run_.keys[key].fingerprint(), claim_for(draft, key));
  }

  void ask_for_lines(Ticket place) {
    Draft& draft = drafts_[place];
    draft.lines.resize(run_.keys.size());
    draft.signed_anew = false;
    draft.lines_to_come = run_.keys.size() + 1;  // the extra one keeps the draft alive through this loop
    find_old_lines(draft);
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) {
      const Ticket ticket = place * run_.keys.size() + key;
      const Claim claim = claim_for(draft, key);
      const bool may_reuse = !run_.request.force;
      std::optional<std::string> in_bundle =
          may_reuse && run_.old_bundle != nullptr ? run_.old_bundle->line_for(key, claim) : std::nullopt;
      const Sidecar::Entry* const in_sidecar = may_reuse ? old_lines_[key] : nullptr;
      if (in_bundle) {
        take_line(ticket, std::move(*in_bundle));
      } else if (in_sidecar != nullptr) {
        draft.lines[key] = draft.old_sidecar->text_of(*in_sidecar);
        checking_.add(key, statement_for(draft, key), in_sidecar->line.signature, ticket);
      } else {
        signing_.add(key, statement_for(draft, key), ticket);
      }
    }
    count_down(place);
  }

  // For each key, the first line of the old sidecar that says what this run would.
  void find_old_lines(const Draft& draft) {
    old_lines_.assign(run_.keys.size(), nullptr);
    if (!draft.old_sidecar) return;
    for (const Sidecar::Entry& entry : draft.old_sidecar->entries) {
      const std::optional<KeyIndex> key = run_.keys.find(entry.line.key);
      if (key && old_lines_[*key] == nullptr && entry.line.degree == run_.keys[*key].degree() &&
          entry.line.claim() == claim_for(draft, *key))
        old_lines_[*key] = &entry;
    }
  }

  [[nodiscard]] std::pair<Ticket, KeyIndex> parts_of(Ticket ticket) const {
    return {ticket / run_.keys.size(), static_cast<KeyIndex>(ticket % run_.keys.size())};
  }

  void take_verdict(Ticket ticket, Verdict verdict) {
    const auto [place, key] = parts_of(ticket);
    if (verdict == Verdict::valid) return count_down(place);
    signing_.add(key, statement_for(drafts_[place], key), ticket);
  }

  void take_signature(Ticket ticket, ByteView signature) {
    const auto [place, key] = parts_of(ticket);
    Draft& draft = drafts_[place];
    draft.signed_anew = true;
    take_line(ticket, format_line(run_.keys[key].public_key(), claim_for(draft, key), signature));
  }

  void take_line(Ticket ticket, std::string line) {
    const auto [place, key] = parts_of(ticket);
    drafts_[place].lines[key] = std::move(line);
    count_down(place);
  }

  void count_down(Ticket place) {
    Draft& draft = drafts_[place];
    if (--draft.lines_to_come != 0) return;
    FileItem& file = files_[draft.index];
    file.key = run_.keys[0].fingerprint();
    file.status = draft.signed_anew ? Status::newly_signed : Status::unchanged;
    if (gets_sidecar(file))
      attempt(file, [&] { run_.sidecars.write(file, draft.content, draft.lines, draft.old_sidecar); });
    if (run_.bundle != nullptr) {
      std::string ours = std::move(draft.lines.front());
      for (KeyIndex key = 1; key < run_.keys.size(); ++key) ours += draft.lines[key];
      if (run_.old_bundle != nullptr) ours.insert(0, run_.old_bundle->other_lines(draft.index));
      for (KeyIndex key = 0; key < run_.keys.size(); ++key) {
        statements_[key].clear();
        append_statement(statements_[key], run_.keys[key].fingerprint(), claim_for(draft, key));
      }
      run_.bundle->put(draft.index, ours, statements_);
    }
    drafts_.give_back(place);
  }

  const Signing& run_;
  std::vector<FileItem>& files_;
  ContentReader reader_;
  TicketTable<Draft> drafts_;
  std::vector<const Sidecar::Entry*> old_lines_;
  std::vector<Bytes> statements_;  // of the file being handed to the bundle
  SignQueue signing_;
  VerifyQueue checking_;
};

void seal(const Signing& run) {
  const std::vector<Digest> digests = run.bundle->seal_digests();
  const std::string name = run.request.selection.shard.value_or(Shard{}).name();
  const auto claim_for = [&](Ticket key) { return Claim{Kind::seal, name, digests[key], run.request.note}; };
  std::vector<std::string> seals(run.keys.size());
  SignQueue queue(run.signer, [&](Ticket key, ByteView signature) {
    seals[key] = format_line(run.keys[static_cast<KeyIndex>(key)].public_key(), claim_for(key), signature);
  });
  for (KeyIndex key = 0; key < run.keys.size(); ++key) {
    if (run.old_bundle != nullptr && !run.request.force)
      seals[key] = run.old_bundle->line_for(key, claim_for(key)).value_or("");
    if (seals[key].empty()) queue.add(key, statement_of(run.keys[key].fingerprint(), claim_for(key)), key);
  }
  queue.flush();
  if (run.old_bundle != nullptr)
    run.old_bundle->emit_remaining_other_lines([&](std::string_view text) { run.bundle->append(text); });
  for (const std::string& line : seals) run.bundle->append(line);
  checkpoint();
}

void sign_all(const Signing& run) {
  work_through(
      run.job.report.files, "signing", run.job, [&run] { return LineSigner(run); },
      run.bundle != nullptr ? FileOrder::by_name : FileOrder::apart);
  run.small_files.finish();
}

// False if another run put a bundle there meanwhile, whose lines must not be lost.
bool sign_into_bundle(Signing run, const PublicKeys& public_keys) {
  const Selection& selection = run.request.selection;
  Report& report = run.job.report;
  const std::string path = through_links(selection.bundle);
  run.job.progress.begin("waiting for another signer", 0);
  const ReplacementLock lock(path);
  const std::unique_ptr<OldBundle> old =
      OldBundle::open(selection, run.request.force, public_keys, run.verifier, run.job);
  if (old && !run.request.force) old->refuse_shifted_names(report.files);
  std::vector<HashKind> seal_hashes;
  for (const SecretKey& key : run.keys)
    seal_hashes.push_back(run.request.hash.value_or(default_hash(key.degree())));
  if (old) old->choose_other_keys(selection, seal_hashes.front(), run.job);
  remove_abandoned_in(folder_of(path));
  const SlotPool& pool = run.signer.pool(run.keys[0].degree());
  BundleWriter bundle(path, seal_hashes, report.files.size(),
                      std::size_t{pool.batch_size()} * pool.slots_per_thread() * run.job.engine.threads());
  run.old_bundle = old.get();
  run.bundle = &bundle;
  sign_all(run);
  if (report.exit() == Exit::good) {
    seal(run);
    return bundle.commit(lock);
  }
  report.errors.push_back({Exit::rejected,
                           {concat(selection.bundle, " was not written, because some files failed"),
                            "mend or --exclude them, and sign again"}});
  return true;
}

// Without its bundle, a file that has no sidecar is not signed after all.
void withdraw_unwritten(const Selection& selection, Report& report) {
  for (FileItem& file : report.files) {
    if (file.status == Status::newly_signed && (!has_sidecars(selection.layout) || file.bundle_only))
      file.status = Status::pending;
  }
}

}  // namespace

void sign_lines(const SignRequest& request, const SecretKeys& keys, Job& job) {
  const std::size_t files = job.report.files.size();
  if (!request.selection.trust_digests)
    read_ahead(job, request.hash.value_or(default_hash(keys[0].degree())),
               [&job] { return job.engine.is_starting(); });
  const Plan plan = job.engine.plan_for_files(files * keys.size());
  const PublicKeys public_keys = public_halves(keys);
  Signer signer(job.engine.backend(), keys, plan, request.key_mode);
  Verifier verifier(job.engine.backend(), public_keys, plan);
  // Folders made on the way reach the disk with their file system.
  SmallFileWriter small_files(
      request.selection.trust_digests ? Durable::later : SmallFileWriter::best_for(files),
      files == 0 ? "" : job.report.files.front().path);
  const SidecarWriter sidecars(request, keys, small_files, job);
  const Signing run = {request, keys, job, signer, verifier, small_files, sidecars, nullptr, nullptr};
  if (!has_bundle(request.selection.layout)) return sign_all(run);
  try {
    while (!sign_into_bundle(run, public_keys)) {
      for (FileItem& file : job.report.files) {
        file.status = Status::pending;
        file.sidecar = Sighting::none;
      }
    }
  } catch (...) {
    withdraw_unwritten(request.selection, job.report);
    throw;
  }
  if (!job.report.errors.empty()) withdraw_unwritten(request.selection, job.report);
}

}  // namespace falcongpu
