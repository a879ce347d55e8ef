#include "core/jobs/records.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/formats/json.hpp"
#include "core/formats/line.hpp"
#include "core/formats/record.hpp"
#include "core/jobs/record_stream.hpp"

namespace falcongpu {
namespace {

struct RecordAnswer {
  std::string_view id;
  Status status = Status::pending;
  std::string detail;
  const Fingerprint* key = nullptr;  // of a new signature, which lies in the chunk's store
  std::size_t signature_at = 0;
  std::size_t signature_size = 0;
};

// One thread's answers to one chunk of lines.
struct Answers {
  std::vector<RecordAnswer> lines;
  Bytes signatures;

  void print(std::string& out, Counts& counts) const {
    out.clear();
    for (const RecordAnswer& answer : lines) {
      if (answer.status == Status::pending) throw Error(Code::none, "a record was left without an answer");
      ++counts.at(static_cast<std::size_t>(answer.status));
      out.append(R"({"id":)").append(answer.id).append(R"(,"status":")").append(name_of(answer.status));
      if (answer.status == Status::newly_signed) {
        out += R"(","key":")";
        append_hex(out, *answer.key);
        out += R"(","sig":")";
        append_base64(out, ByteView(signatures).subspan(answer.signature_at, answer.signature_size));
      }
      out += '"';
      if (!answer.detail.empty()) append_json_string(out += R"(,"detail":)", answer.detail);
      out += "}\n";
    }
  }
};

template <class Key>
KeyIndex given_key_for(const Record& record, const KeyRing<Key>& keys) {
  const std::optional<KeyIndex> key = key_for(record, keys);
  if (!key) throw Error(Code::untrusted, "the key is not among those given");
  return *key;
}

class RecordSigner {
 public:
  RecordSigner(Session& session, Signer& signer, const SecretKeys& keys, Answers& answers)
      : keys_(keys),
        answers_(answers),
        channel_(session, &signer,
                 [&answers](Ticket line, ByteView signature) {
                   RecordAnswer& answer = answers.lines[line];
                   answer.status = Status::newly_signed;
                   answer.signature_at = answers.signatures.size();
                   answer.signature_size = signature.size();
                   answers.signatures.insert(answers.signatures.end(), signature.begin(), signature.end());
                 },
                 nullptr, {}) {}

  void add(const Record& record, Ticket line) {
    const Bytes& message = raw_message_in(record);
    const KeyIndex key = given_key_for(record, keys_);
    answers_.lines[line].key = &keys_[key].fingerprint();
    channel_.signing().add(key, message, line);
  }
  void flush() { channel_.flush(); }

 private:
  const SecretKeys& keys_;
  Answers& answers_;
  Channel channel_;
};

class RecordVerifier {
 public:
  RecordVerifier(Session& session, Verifier& verifier, Trust trust, const PublicKeys& keys, Answers& answers)
      : trust_(trust),
        keys_(keys),
        channel_(session, nullptr, {}, &verifier, [&answers](Ticket line, Verdict verdict) {
          RecordAnswer& answer = answers.lines[line];
          answer.status = verdict == Verdict::valid     ? Status::valid
                          : verdict == Verdict::invalid ? Status::invalid
                                                        : Status::malformed;
          if (answer.status == Status::malformed)
            answer.detail = "the signature or the public key cannot be decoded, or their degrees differ";
        }) {}

  void add(const Record& record, Ticket line) {
    const Bytes& message = raw_message_in(record);
    const Bytes& signature = required_member(record.signature, "sig");
    if (trust_ == Trust::given_keys)
      return channel_.verifying().add(given_key_for(record, keys_), message, signature, line);
    if (record.key) fingerprint_in(record);
    channel_.verifying().add_with_key(required_member(record.public_key, "public_key"), message, signature,
                                      line);
  }
  void flush() { channel_.flush(); }

 private:
  Trust trust_;
  const PublicKeys& keys_;
  Channel channel_;
};

template <class Server>
void serve_line(std::string_view line, Server& server, Answers& answers) {
  const Ticket ticket = answers.lines.size();
  Record record;
  RecordAnswer answer;
  try {
    parse_record(line, record);
  } catch (const Error& error) {
    answer = {{}, Status::malformed, error.what()};
  }
  answer.id = record.id;
  if (answers.lines.emplace_back(std::move(answer)).status != Status::pending) return;
  try {
    server.add(record, ticket);
  } catch (const Error& error) {
    if (error.code() != Code::malformed && error.code() != Code::untrusted)
      throw;  // no fault of this record's
    answers.lines[ticket] = {
        record.id, error.code() == Code::untrusted ? Status::untrusted : Status::malformed, error.what()};
  }
}

// Each thread takes a chunk through from lines to answers, so parsing and printing overlap the back end's
// work.
template <class MakeServer>
void serve(const NamedInput& input, std::size_t chunk_bytes, const Emit& emit, Job& job,
           MakeServer make_server) {
  RecordStream stream(input, chunk_bytes, emit);
  std::mutex mutex;
  run_team(job.threads, [&](unsigned /*thread*/) {
    Answers answers;
    auto server = make_server(answers);
    std::string text;
    std::string out;
    while (const std::optional<u64> turn = stream.read(text)) {
      answers.lines.clear();
      answers.signatures.clear();
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = bare_line(take_until(rest, '\n'), kLongestRecord);
        if (!line.empty()) serve_line(line, server, answers);
      }
      server.flush();
      Counts counts{};
      answers.print(out, counts);
      stream.answer(*turn, out);
      const std::lock_guard lock(mutex);
      std::ranges::transform(counts, job.report.records, job.report.records.begin(), std::plus());
    }
  });
  if (job.report.records == Counts{})
    throw Error(Code::no_records, concat("nothing to do: ", input.name(), " holds no records"));
}

// A pipe's length is unknown, so `auto` leaves it to the CPU.
Plan plan_for(const NamedInput& input, std::size_t usual_line, const Workload& each, Job& job) {
  constexpr u64 kEndless = u64{1} << 40;
  const u64 lines = input.known_size() / usual_line;
  job.engine.expect(each * lines);
  Plan plan = job.engine.plan_for_files(input.known_size() == 0 ? kEndless : lines + 1);
  plan.batch *= 4;  // each thread waits for its own batch, so together they must fill the card
  return plan;
}

std::size_t chunk_bytes(const Plan& plan, std::size_t usual_line) {
  return std::max<std::size_t>(plan.batch, 256) * usual_line;
}

}  // namespace

void sign_records(const std::string& path, const SecretKeys& keys, std::optional<KeyMode> mode,
                  const Emit& emit, Job& job) {
  constexpr std::size_t kUsualLine = 100;
  require_falcon(keys.algorithms());
  const StopScope scope(job.stop);
  const NamedInput input(path, NamedPipes::allow);
  const Plan plan = plan_for(input, kUsualLine, {.signatures = 1}, job);
  Signer signer(job.engine.backend(), keys, plan, mode);
  serve(input, chunk_bytes(plan, kUsualLine), emit, job,
        [&](Answers& answers) { return RecordSigner(job.engine.session(), signer, keys, answers); });
}

void verify_records(const std::string& path, Trust trust, const PublicKeys& keys, const Emit& emit,
                    Job& job) {
  constexpr std::size_t kUsualLine = 1000;
  require_falcon(keys.algorithms());
  const StopScope scope(job.stop);
  const NamedInput input(path, NamedPipes::allow);
  const Plan plan = plan_for(input, kUsualLine, {.verifications = 1}, job);
  Verifier verifier(job.engine.backend(), keys, plan);
  serve(input, chunk_bytes(plan, kUsualLine), emit, job, [&](Answers& answers) {
    return RecordVerifier(job.engine.session(), verifier, trust, keys, answers);
  });
}

}  // namespace falcongpu
