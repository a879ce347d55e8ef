#include "core/jobs/verify_flow.hpp"

#include "core/batch/ticket_table.hpp"
#include "core/jobs/first_reading.hpp"
#include "core/trust/findings.hpp"

namespace falcongpu {
namespace {

HashSet hashes_for(const Evidence& evidence) {
  HashSet hashes;
  for (const Attestation& each : evidence.attestations) {
    if (each.claim) hashes.add(each.claim->digest.kind);
  }
  return hashes == HashSet() ? HashSet(evidence.hash) : hashes;
}

HashSet hashes_for(std::size_t index, const Entry& entry, const StoreReader& store) try {
  Opener opener;
  Lookup found;
  store.look_up(index, entry, opener, found);
  return with_listed_hashes(hashes_for(found.evidence), entry);
} catch (const FileError&) {
  return {};
}

// One thread's share of the files.
class VerifyFlow {
 public:
  VerifyFlow(Worklist& files, const Verification& run, Verifier* verifier, Job& job)
      : files_(files),
        run_(run),
        outcomes_(job.report.outcomes),
        endorsements_(job.report.endorsements),
        reader_(job, [this] { flush(); }) {
    if (verifier == nullptr) return;
    channel_.emplace(
        job.engine.session(), nullptr, nullptr, verifier, [this](Ticket ticket, Verdict verdict) {
          waiting_[ticket >> 32].evidence.attestations[static_cast<u32>(ticket)].verdict = verdict;
          count_down(ticket >> 32);
        });
  }

  void handle(std::size_t index) {
    const Entry& entry = files_[index];
    if (entry.settled) return;
    start_blank();
    try {
      run_.store.look_up(index, entry, reader_.opener(), found_);
      if (found_.is_signed || !entry.skip_unless_named) examine(index);
    } catch (const FileError& error) {
      outcomes_[index].conclude(found_.is_signed && error.absent() ? signed_but_absent()
                                                                   : entry.finding_for(error));
    }
  }

  void flush() {
    if (channel_) channel_->flush();
  }

 private:
  // A file whose verdicts are on their way.
  struct Waiting {
    std::size_t index = 0;
    std::size_t verdicts_to_come = 0;
    Content content;
    Evidence evidence;
    std::vector<char> text;  // that its claims borrow, so that the store's own can go
  };

  // The vectors keep their memory.
  void start_blank() {
    found_.is_signed = false;
    found_.checks.clear();
    found_.signed_size.reset();
    found_.evidence.attestations.clear();
    found_.evidence = {std::move(found_.evidence.attestations)};
  }

  Content read(std::size_t index) {
    const Evidence& evidence = found_.evidence;
    const HashSet hashes = hashes_for(evidence);
    if (run_.known) return Content::of_bytes(*run_.known, hashes);
    if (!evidence.covers_bytes) return files_.read(index, hashes, reader_, run_.keep);
    message_.reset();
    if (!found_.checks.empty()) message_ = VerifyQueue::begin_message(found_.checks.front().signature);
    u64 to_come = found_.signed_size.value_or(UINT64_MAX);
    Bytes rest;
    Content content = reader_.read(files_[index], hashes, [&](ByteView piece) {
      const auto signed_part = static_cast<std::size_t>(std::min<u64>(piece.size(), to_come));
      to_come -= signed_part;
      if (message_) message_->update(piece.first(signed_part));
      if (rest.size() <= kLongestSignature)
        std::ranges::copy(piece.subspan(signed_part), std::back_inserter(rest));
    });
    if (found_.signed_size && rest != found_.raw_signature) throw changed_while_read(files_[index].path);
    return content;
  }

  void examine(std::size_t index) {
    const Content content = read(index);
    if (found_.checks.empty()) return conclude(index, content, found_.evidence);
    const Ticket place = waiting_.take();
    Waiting& file = waiting_[place];
    file.index = index;
    file.content = content;
    file.verdicts_to_come = found_.checks.size() + 1;  // the extra one keeps it alive through the loop
    std::swap(file.evidence, found_.evidence);
    keep_text(file);
    for (const auto& [at, key, signature] : found_.checks) {
      const Attestation& attestation = file.evidence.attestations[at];
      if (attestation.claim) {
        statement_.clear();
        append_statement(statement_, attestation.key, *attestation.claim);
        channel_->verifying().add(key, statement_, signature, place << 32 | at);
      } else {
        channel_->verifying().add(key, *message_, signature, place << 32 | at);
      }
    }
    count_down(place);
  }

  static void keep_text(Waiting& file) {
    std::size_t size = 0;
    for (const Attestation& each : file.evidence.attestations)
      size += each.claim ? each.claim->name.size() + each.claim->note.size() : 0;
    file.text.resize(size);
    char* next = file.text.data();
    for (Attestation& each : file.evidence.attestations) {
      if (!each.claim) continue;
      for (std::string_view* text : {&each.claim->name, &each.claim->note}) {
        *text = {next, text->copy(next, text->size())};
        next += text->size();
      }
    }
  }

  void count_down(Ticket place) {
    Waiting& file = waiting_[place];
    if (--file.verdicts_to_come != 0) return;
    conclude(file.index, file.content, file.evidence);
    waiting_.give_back(place);
  }

  void conclude(std::size_t index, const Content& content, const Evidence& evidence) {
    Ruling ruling = decide(files_[index], content, evidence, run_.policy);
    if (run_.signed_name != nullptr) *run_.signed_name = ruling.signed_name;
    outcomes_[index] = std::move(ruling).kept_in(endorsements_);
  }

  Worklist& files_;
  const Verification& run_;
  std::vector<Outcome>& outcomes_;
  Endorsements& endorsements_;
  ContentReader reader_;
  Lookup found_;
  Bytes statement_;
  std::optional<MessageHasher> message_;
  TicketTable<Waiting> waiting_;
  std::optional<Channel> channel_;
};

}  // namespace

void verify_entries(Worklist& files, const Verification& verification, Job& job) {
  if (verification.reads_ahead) {
    const HashKind guess =
        verification.keys != nullptr ? (*verification.keys)[0].algorithm().default_hash : HashKind::sha256;
    read_before_flow(
        files, guess, [&](std::size_t index) { return hashes_for(index, files[index], verification.store); },
        job);
  }
  std::optional<Verifier> verifier;
  if (verification.keys != nullptr) {
    const Plan plan = job.engine.plan_for_files(files.size());
    verifier.emplace(job.engine.backend(), *verification.keys, plan);
  }
  work_through(files, "verifying", verifier ? job.on_backend() : Context(job),
               [&] { return VerifyFlow(files, verification, verifier ? &*verifier : nullptr, job); });
}

}  // namespace falcongpu
