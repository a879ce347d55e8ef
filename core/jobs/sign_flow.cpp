#include "core/jobs/sign_flow.hpp"

#include "core/batch/ticket_table.hpp"
#include "core/jobs/first_reading.hpp"
#include "core/stores/appended_store.hpp"
#include "core/stores/bundle_store.hpp"
#include "core/stores/raw_store.hpp"
#include "core/stores/sidecar_store.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

// What the threads share.
struct Signing {
  const SignRequest& request;
  Signatory& signatory;
  const PublicKeys& keys;
  Job& job;
  Worklist& files;
  std::unique_ptr<HeldBundle> held;  // until its store takes it
  const Endorsement* endorsement;
  Aftermath aftermath = {};
  std::unique_ptr<LoadedSignatory> loaded = {};
  std::vector<std::unique_ptr<StoreWriter>> stores = {};  // which all take the same form of signature

  void load_keys(u64 signatures) {
    const Plan plan = job.engine.plan_for_files(signatures);
    loaded = signatory.load(job.engine.backend(), plan);
  }
};

// One thread's share of the files.
class SignFlow {
 public:
  explicit SignFlow(const Signing& run)
      : run_(run),
        covers_bytes_(run.stores.front()->covers_bytes()),
        reader_(run.job, [this] { prepare_for_long_read(); }),
        channel_(run.loaded->open(
            run.job.engine.session(), [this](Ticket ticket, ByteView made) { take_signature(ticket, made); },
            [this](Ticket ticket, Verdict verdict) { take_verdict(ticket, verdict); })) {}

  void handle(std::size_t index) {
    for (const auto& store : run_.stores) store->make_room_for(index, [this] { flush(); });
    current_ = index;
    const Ticket place = files_.take();
    File& file = files_[place];
    file.draft.index = index;
    file.attempts = 0;
    file.failed = run_.files[index].settled != nullptr;
    file.signatures_to_come = 1;  // which keeps the draft alive until all have been asked for
    attempt(file, [&] { return examine(run_.files[index], file.draft); });
    for (KeyIndex key = 0; key < run_.keys.size() && !file.failed; ++key) {
      const Draft::Signature& old = file.draft.signatures[key];
      if (!old.text.empty() && old.unverified.empty()) continue;
      ++file.signatures_to_come;
      ask(place * run_.keys.size() + key, old.unverified);
    }
    count_down(place);
    sign_waiting();
  }

  void flush() {
    for (channel_->flush(); !to_sign_.empty(); channel_->flush()) sign_waiting();
  }

 private:
  struct File {
    Draft draft;
    u32 signatures_to_come = 0;
    u8 attempts = 0;
    bool failed = false;
  };

  [[nodiscard]] Ticket place_of(Ticket ticket) const { return ticket / run_.keys.size(); }
  [[nodiscard]] KeyIndex key_of(Ticket ticket) const {
    return static_cast<KeyIndex>(ticket % run_.keys.size());
  }
  [[nodiscard]] Outcome& outcome_of(const Draft& draft) const {
    return run_.job.report.outcomes[draft.index];
  }

  [[nodiscard]] HashKind hash_for(const Entry& entry, KeyIndex key) const {
    if (covers_bytes_) return HashKind::sha256;  // only for the report
    return run_.request.hash_for(run_.keys[key], entry);
  }

  void prepare_for_long_read() {
    for (const auto& store : run_.stores) store->set_aside(current_);
    channel_->flush();
  }

  // Fails the file alone if the step throws a FileError or returns a finding.
  template <class Step>
  void attempt(File& file, Step step) {
    if (file.failed) return;
    std::optional<Finding> finding;
    try {
      finding = step();
    } catch (const FileError& error) {
      finding = run_.files[file.draft.index].finding_for(error);
    }
    file.failed = finding.has_value();
    if (finding) outcome_of(file.draft).conclude(std::move(*finding));
  }

  // Reads the old signatures and, unless its bytes are to be signed, the file.
  std::optional<Finding> examine(const Entry& entry, Draft& draft) {
    const KeyIndex keys = run_.keys.size();
    draft.signed_anew = false;
    draft.change = Change::first;
    draft.hashes = {};
    draft.kept_digests.clear();
    draft.claims.resize(keys);
    draft.statements.resize(keys);
    draft.signatures.assign(keys, {});
    for (const auto& store : run_.stores) {
      if (std::optional<Finding> objection = store->read_old(entry, reader_.opener(), draft))
        return objection;
    }
    if (std::optional<Finding> objection = covers_bytes_ ? std::nullopt : make_claims(entry, draft))
      return objection;
    for (const auto& store : run_.stores) {
      if (std::optional<Finding> objection = store->reuse_old(entry, draft)) return objection;
    }
    return std::nullopt;
  }

  std::optional<Finding> make_claims(const Entry& entry, Draft& draft) {
    const bool is_kept = entry.origin == Origin::kept;
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) draft.hashes.add(hash_for(entry, key));
    if (!is_kept) {
      draft.content = run_.request.trust_digests ? Content::as_listed(*entry.listed)
                                                 : run_.files.read(draft.index, draft.hashes, reader_);
    }
    outcome_of(draft) = draft.content.outcome(is_kept ? draft.kept_digests.front().kind : hash_for(entry, 0));
    if (!outcome_of(draft).digest)
      return Finding{Status::error,
                     {Code::hash_not_listed, "the list has no digest for it of the kind that was asked for"}};
    for (KeyIndex key = 0; key < run_.keys.size(); ++key) {
      const Digest& digest =
          is_kept ? draft.kept_digests.at(key) : draft.content.digest(hash_for(entry, key)).value();
      draft.claims[key] =
          Claim::of(run_.keys[key].algorithm(), draft.content.kind, entry.name(), digest, run_.request.terms);
      draft.statements[key].clear();
      append_statement(draft.statements[key], run_.keys[key].fingerprint(), draft.claims[key]);
    }
    return compare_with_list(draft.content, entry);
  }

  // Has the old signature verified or, without one, a new one made.
  void ask(Ticket ticket, ByteView old) {
    File& file = files_[place_of(ticket)];
    const KeyIndex key = key_of(ticket);
    const Draft& draft = file.draft;
    if (!covers_bytes_) {
      const Bytes& old_statement = draft.signatures[key].old_statement;
      if (old.empty()) return channel_->sign(key, draft.claims[key], draft.statements[key], ticket);
      return channel_->verifying().add(key, old_statement.empty() ? draft.statements[key] : old_statement,
                                       old, ticket);
    }
    const auto read = [&](const std::function<void(ByteView)>& take) {
      if (read_bytes(file, old.empty() ? run_.signatory.most_raw_bytes() : UINT64_MAX, take)) return true;
      count_down(place_of(ticket));
      return false;
    };
    if (old.empty()) return channel_->sign_bytes(key, read, ticket);
    MessageHasher message = VerifyQueue::begin_message(old);
    if (read([&message](ByteView piece) { message.update(piece); }))
      channel_->verifying().add(key, message, old, ticket);
  }

  // False if the file fails.
  bool read_bytes(File& file, u64 most, const std::function<void(ByteView)>& take) {
    attempt(file, [&] {
      const Entry& entry = run_.files[file.draft.index];
      const HashKind hash = hash_for(entry, 0);
      u64 size = 0;
      file.draft.content = reader_.read(entry, HashSet(hash), [&](ByteView piece) {
        if ((size += piece.size()) > most)
          throw FileError(Code::too_large_to_send,
                          "it is too large to send to the signer for a raw signature");
        take(piece);
      });
      outcome_of(file.draft) = file.draft.content.outcome(hash);
      return objection_to_bytes(file.draft.content, entry, Status::error);
    });
    return !file.failed;
  }

  // A callback must not add to the channel, so its requests wait here.
  void sign_waiting() {
    while (!to_sign_.empty()) {
      const Ticket ticket = to_sign_.back();
      to_sign_.pop_back();
      ask(ticket, {});
    }
  }

  // Of an old signature.
  void take_verdict(Ticket ticket, Verdict verdict) {
    File& file = files_[place_of(ticket)];
    const bool is_valid = verdict == Verdict::valid;
    if (!is_valid && covers_bytes_) file.draft.change = Change::replaced;
    if (!is_valid && run_.request.only_new) {
      attempt(file, [&] {
        return covers_bytes_
                   ? not_new()
                   : bad_signature(verdict, concat(run_.files[file.draft.index].path, kSidecarEnding));
      });
    }
    const bool stays = is_valid && !file.draft.signatures[key_of(ticket)].text.empty();
    stays || file.failed ? count_down(place_of(ticket)) : to_sign_.push_back(ticket);
  }

  void take_signature(Ticket ticket, ByteView signature) {
    File& file = files_[place_of(ticket)];
    if (signature.empty()) {  // a file's bytes need a new nonce, and so are read again
      if (++file.attempts == kMostAttempts)
        throw Error(Code::check_failed, "signing stopped: every attempt at a signature was rejected");
      return to_sign_.push_back(ticket);
    }
    const KeyIndex key = key_of(ticket);
    file.draft.signed_anew = true;
    file.draft.signatures[key] = {
        run_.stores.front()->encode(run_.keys[key], file.draft.claims[key], signature)};
    count_down(place_of(ticket));
  }

  void count_down(Ticket place) {
    File& file = files_[place];
    if (--file.signatures_to_come != 0) return;
    const Draft& draft = file.draft;
    if (!file.failed) outcome_of(draft).key = run_.keys[0].fingerprint();
    for (const auto& store : run_.stores) {
      if (file.failed) store->pass_over(draft.index);
      attempt(file, [&] {
        store->put(run_.files[draft.index], draft);
        return std::nullopt;
      });
    }
    if (Outcome& outcome = outcome_of(draft); !file.failed) {
      outcome.status = draft.signed_anew ? Status::newly_signed : Status::unchanged;
      outcome.change = draft.change;
      outcome.endorsement = run_.endorsement;
    }
    files_.give_back(place);
  }

  const Signing& run_;
  bool covers_bytes_;
  std::size_t current_ = 0;
  ContentReader reader_;
  TicketTable<File> files_;
  std::vector<Ticket> to_sign_;
  std::unique_ptr<SignChannel> channel_;
};

// The bundle comes last, so that it is written only once all else is on disk.
void open_stores(Signing& run) {
  const SignRequest& request = run.request;
  const Layout& layout = request.layout;
  run.stores.clear();
  if (layout.beside == Beside::raw_signature)
    run.stores.push_back(write_raw_signatures(run.files, run.keys[0], request, run.aftermath));
  if (layout.beside == Beside::appended)
    run.stores.push_back(
        write_appended_signature(layout.signature.value(), run.keys[0], request, run.aftermath));
  if (layout.has_sidecars())
    run.stores.push_back(write_sidecars(run.files, run.keys, layout, request, run.aftermath, run.job));
  if (!layout.has_bundle()) return;
  if (!run.held) {
    const LineChecker checker = {run.job.engine.session(), run.loaded->verifier()};
    run.held = std::make_unique<HeldBundle>(layout.bundle, request.force, checker, run.job);
  }
  BundleOptions bundle = {.path = layout.bundle,
                          .seal_name = request.selection.shard.value_or(Shard{}).name(),
                          .held = std::move(run.held),
                          .lines_under_way = run.loaded->under_way_on_a_thread() * run.job.threads};
  for (const PublicKey& key : run.keys) bundle.hashes.push_back(request.hash_for(key));
  run.stores.push_back(write_bundle(run.files, run.keys, std::move(bundle), request, run.aftermath, run.job));
}

void sign_claims(Signing& run, std::span<const Claim> claims, std::span<std::string> lines) {
  if (!run.loaded) run.load_keys(claims.size());
  const auto take = [&](Ticket key, ByteView signature) {
    lines[key] = format_line(run.keys[static_cast<KeyIndex>(key)], claims[key], signature);
  };
  const std::unique_ptr<SignChannel> channel = run.loaded->open(run.job.engine.session(), take, {});
  for (KeyIndex key = 0; key < claims.size(); ++key) {
    if (lines[key].empty())
      channel->sign(key, claims[key], statement_of(run.keys[key].fingerprint(), claims[key]), key);
  }
  channel->flush();
}

// False if another run put a bundle there meanwhile, whose lines must not be lost.
bool sign_once(Signing& run) {
  const Layout& layout = run.request.layout;
  run.load_keys(run.files.size() * run.keys.size());
  open_stores(run);
  work_through(
      run.files, "signing", run.job.on_backend(), [&run] { return SignFlow(run); },
      layout.has_bundle() ? FileOrder::by_name : FileOrder::apart);
  run.job.engine.retire_gpu(run.loaded);
  const bool all_signed = !layout.has_bundle() || run.job.report.exit() == Exit::good;
  for (const auto& store : run.stores) {
    if (!store->finish(all_signed, std::bind_front(sign_claims, std::ref(run)))) return false;
  }
  if (!all_signed) {
    run.job.report.errors.push_back(
        {Exit::rejected,
         {Code::bundle_not_written, layout.bundle + " was not written, because some files failed"}});
  }
  return true;
}

// Without its bundle, a file that has no sidecar is not signed after all.
void withdraw_unwritten(const Layout& layout, Report& report) {
  for (std::size_t index = 0; layout.has_bundle() && index < report.entries.size(); ++index) {
    Status& status = report.outcomes[index].status;
    if (status == Status::newly_signed && (!layout.has_sidecars() || report.entries[index].bundle_only))
      status = Status::pending;
  }
}

const Endorsement* endorsement_by(const PublicKeys& keys, const SignRequest& request, Report& report) {
  Endorsement endorsement;
  for (const PublicKey& key : keys) endorsement.signers.push_back(key.fingerprint());
  if (!request.layout.is_raw()) endorsement.terms = request.terms;
  return report.endorsements.keep(endorsement);
}

void tell_of_aftermath(Signing& run) {
  Report& report = run.job.report;
  run.aftermath.losses.warn(report.warnings);
  report.removed = std::move(run.aftermath.removed);
  report.dropped_keys = run.aftermath.dropped_keys;
  for (const Fingerprint& key : run.request.dropped_keys) {
    if (!run.aftermath.dropped_keys.contains(key) && report.exit() == Exit::good)
      report.warnings.add(
          {Code::nothing_dropped, concat("the key ", to_hex(key), " had no signature to drop")});
  }
}

}  // namespace

void sign_entries(Worklist& files, const SignRequest& request, Signatory& signatory,
                  std::unique_ptr<HeldBundle> held, Job& job) {
  const PublicKeys& public_keys = signatory.keys();
  const bool builds_on_bundle = held != nullptr;
  const auto needed = [&](std::size_t index) {
    HashSet hashes;
    for (const PublicKey& key : public_keys) hashes.add(request.hash_for(key, files[index]));
    return with_listed_hashes(hashes, files[index]);
  };
  if (request.reads_ahead()) {
    const HashKind hash = request.hash_for(public_keys[0]);
    read_before_flow(files, hash, needed, job);
    // Threads that call CUDA share their descriptors, and would wait for each other to open files.
    const bool would_queue = job.private_descriptors && !job.on_backend().private_descriptors;
    if (would_queue || (hash == HashKind::sha256 && files.suit_lanes(job))) files.read_ahead(hash, {}, job);
  }
  Signing run = {request,
                 signatory,
                 public_keys,
                 job,
                 files,
                 std::move(held),
                 endorsement_by(public_keys, request, job.report)};
  try {
    while (!sign_once(run)) {
      if (builds_on_bundle) throw changed_while_read(request.layout.bundle);
      std::ranges::generate(job.report.outcomes, [] { return Outcome(); });
    }
  } catch (...) {
    withdraw_unwritten(request.layout, job.report);
    run.aftermath.losses.warn(job.warnings);
    throw;
  }
  tell_of_aftermath(run);
  if (!job.report.errors.empty()) withdraw_unwritten(request.layout, job.report);
}

}  // namespace falcongpu
