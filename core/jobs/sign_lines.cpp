#include "core/jobs/sign_lines.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/files/paths.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/bundle_writer.hpp"
#include "core/jobs/findings.hpp"
#include "core/jobs/old_bundle.hpp"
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
  SmallFileWriter& sidecars;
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
  Sidecar old_sidecar;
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
    draft.old_sidecar = (gets_sidecar(file) ? reader_.sidecar_of(file) : std::nullopt).value_or(Sidecar{});
    const Sidecar& old = draft.old_sidecar;
    HashSet hashes;
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) hashes.add(hash_for(file, key));
    for (const Sidecar::Entry& entry : old.entries) {
      if (!run_.keys.find(entry.line.key)) hashes.add(entry.line.digest.kind);
    }
    draft.content =
        run_.request.selection.trust_digests ? content_as_listed(*file.listed) : reader_.read(file, hashes);
    record(draft.content, hash_for(file, 0), file);
    if (!file.digest)
      return file.conclude(
          {Status::error,
           {"the list has no digest for it of the kind that --hash asks for", "leave out --hash"}});
    if (std::optional<Finding> difference = compare_with_list(draft.content, file))
      return file.conclude(std::move(*difference));
    if (run_.request.force) return;
    if (old.foreign)
      return file.conclude(
          in_the_way(old.fault.empty() ? concat(file.path, kSidecarEnding, " is a bundle") : old.fault));
    for (const Sidecar::Entry& entry : old.entries) {
      if (differ_by_leading_folders(entry.line.name, file.name()))
        return file.conclude(shifted_name(entry.line.name));
    }
  }

  [[nodiscard]] Bytes statement_for(const Draft& draft, KeyIndex key) const {
    return statement_of(run_.keys[key].fingerprint(), claim_for(draft, key));
  }

  void ask_for_lines(Ticket place) {
    Draft& draft = drafts_[place];
    draft.lines.resize(run_.keys.size());
    draft.signed_anew = false;
    draft.lines_to_come = run_.keys.size() + 1;  // the extra one keeps the draft alive through this loop
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) {
      const Ticket ticket = place * run_.keys.size() + key;
      const Claim claim = claim_for(draft, key);
      const bool may_reuse = !run_.request.force;
      std::optional<std::string> in_bundle =
          may_reuse && run_.old_bundle != nullptr ? run_.old_bundle->line_for(key, claim) : std::nullopt;
      const Sidecar::Entry* const in_sidecar = may_reuse ? find_line(draft.old_sidecar, key, claim) : nullptr;
      if (in_bundle) {
        take_line(ticket, std::move(*in_bundle));
      } else if (in_sidecar != nullptr) {
        draft.lines[key] = draft.old_sidecar.text_of(*in_sidecar);
        checking_.add(key, statement_for(draft, key), in_sidecar->line.signature, ticket);
      } else {
        signing_.add(key, statement_for(draft, key), ticket);
      }
    }
    count_down(place);
  }

  [[nodiscard]] const Sidecar::Entry* find_line(const Sidecar& sidecar, KeyIndex key,
                                                const Claim& claim) const {
    const auto found = std::ranges::find_if(sidecar.entries, [&](const Sidecar::Entry& entry) {
      return entry.line.key == run_.keys[key].fingerprint() && entry.line.degree == run_.keys[key].degree() &&
             entry.line.claim() == claim;
    });
    return found == sidecar.entries.end() ? nullptr : &*found;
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
    std::string ours = std::move(draft.lines.front());
    for (KeyIndex key = 1; key < run_.keys.size(); ++key) ours += draft.lines[key];
    file.key = run_.keys[0].fingerprint();
    file.status = draft.signed_anew ? Status::newly_signed : Status::unchanged;
    if (gets_sidecar(file)) attempt(file, [&] { write_sidecar(file, draft, ours); });
    if (run_.bundle != nullptr) {
      if (run_.old_bundle != nullptr) ours.insert(0, run_.old_bundle->other_lines(draft.index));
      for (KeyIndex key = 0; key < run_.keys.size(); ++key) {
        statements_[key].clear();
        append_statement(statements_[key], run_.keys[key].fingerprint(), claim_for(draft, key));
      }
      run_.bundle->put(draft.index, ours, statements_);
    }
    drafts_.give_back(place);
  }

  void write_sidecar(const FileItem& file, const Draft& draft, const std::string& ours) {
    const Sidecar& old = draft.old_sidecar;
    std::string text;
    std::size_t old_size = 0;
    bool all_stay = old.fault.empty();
    std::vector<Explanation> warnings;
    for (const Sidecar::Entry& entry : old.entries) {
      const Line& line = entry.line;
      const std::string kept = old.text_of(entry);
      old_size += kept.size();
      if (run_.keys.find(line.key)) {
        all_stay &= ours.find(kept) != std::string::npos;
      } else if (line.name == file.name() && draft.content.is(line.kind, line.digest)) {
        text += kept;
      } else {
        all_stay = false;
        warnings.push_back({concat(file.name(), ": dropped the line of key ", to_hex(line.key),
                                   ", as it no longer describes the file"),
                            "sign with that key again if its users still need the file"});
      }
    }
    text += ours;
    if (all_stay && text.size() == old_size) return run_.sidecars.keep(concat(file.path, kSidecarEnding));
    if (!old.fault.empty()) warnings.push_back({concat("replaced a damaged sidecar: ", old.fault)});
    std::error_code reported_below;
    if (run_.request.selection.trust_digests)
      std::filesystem::create_directories(folder_of(file.path), reported_below);
    run_.sidecars.write(concat(file.path, kSidecarEnding), text);
    for (Explanation& warning : warnings) run_.job.report.warn(std::move(warning));
  }

  const Signing& run_;
  std::vector<FileItem>& files_;
  ContentReader reader_;
  TicketTable<Draft> drafts_;
  std::vector<Bytes> statements_;  // of the file being handed to the bundle
  SignQueue signing_;
  VerifyQueue checking_;
};

void seal_and_commit(const Signing& run) {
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
  for (const std::string& seal : seals) run.bundle->append(seal);
  checkpoint();
  run.bundle->commit();
}

void sign_all(const Signing& run) {
  work_through(
      run.job.report.files, "signing", run.job, [&run] { return LineSigner(run); },
      run.bundle != nullptr ? FileOrder::by_name : FileOrder::apart);
  run.sidecars.finish();
}

void sign_into_bundle(Signing run, const PublicKeys& public_keys) {
  const Selection& selection = run.request.selection;
  Report& report = run.job.report;
  const std::unique_ptr<OldBundle> old =
      OldBundle::open(selection, run.request.force, public_keys, run.verifier, run.job);
  if (old && !run.request.force) old->refuse_shifted_names(report.files);
  if (old) old->choose_other_keys(selection, run.job);
  std::vector<HashKind> seal_hashes;
  for (const SecretKey& key : run.keys)
    seal_hashes.push_back(run.request.hash.value_or(default_hash(key.degree())));
  const std::string path = through_links(selection.bundle);
  remove_abandoned_in(folder_of(path));
  const SlotPool& pool = run.signer.pool(run.keys[0].degree());
  BundleWriter bundle(path, seal_hashes, report.files.size(),
                      std::size_t{pool.batch_size()} * pool.slots_per_thread() * run.job.engine.threads());
  run.old_bundle = old.get();
  run.bundle = &bundle;
  sign_all(run);
  if (report.exit() == Exit::good) return seal_and_commit(run);
  report.errors.push_back({Exit::rejected,
                           {concat(selection.bundle, " was not written, because some files failed"),
                            "mend or --exclude them, and sign again"}});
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
  SmallFileWriter sidecars(
      request.selection.trust_digests ? Durable::later : SmallFileWriter::best_for(files),
      files == 0 ? "" : job.report.files.front().path);
  const Signing run = {request, keys, job, signer, verifier, sidecars, nullptr, nullptr};
  if (!has_bundle(request.selection.layout)) return sign_all(run);
  try {
    sign_into_bundle(run, public_keys);
  } catch (...) {
    withdraw_unwritten(request.selection, job.report);
    throw;
  }
  if (!job.report.errors.empty()) withdraw_unwritten(request.selection, job.report);
}

}  // namespace falcongpu
