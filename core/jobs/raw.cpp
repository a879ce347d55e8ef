#include "core/jobs/raw.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/files/small_files.hpp"
#include "core/formats/sidecar.hpp"
#include "core/jobs/findings.hpp"
#include "core/pipeline/signer.hpp"
#include "core/pipeline/verifier.hpp"

namespace falcongpu {
namespace {

std::string signature_path(const FileItem& file) { return concat(file.path, kRawEnding); }

std::optional<Bytes> signature_beside(const FileItem& file) {
  return read_raw_signature(signature_path(file), file.sidecar);
}

ByteView nonce_of(ByteView signature) { return signature.subspan(1, falcon::kNonceBytes); }

// Absorbs the nonce and the file into each state, separately. Concludes the file if it cannot be a raw
// message.
bool absorb_file(FileItem& file, ByteView nonce, std::initializer_list<falcon::KeccakState*> states,
                 Status if_reserved, ContentReader& reader) {
  std::vector<falcon::ShakeAbsorber> absorbers(states.size());
  const auto absorb = [&absorbers](ByteView piece) {
    for (falcon::ShakeAbsorber& absorber : absorbers) absorber.absorb(piece.data(), piece.size());
  };
  absorb(nonce);
  std::string start;
  const Content content = reader.read(file, HashSet(HashKind::sha256), [&](ByteView piece) {
    start += text_of(piece).substr(0, kReservedPrefix.size() - start.size());
    absorb(piece);
  });
  record(content, HashKind::sha256, file);
  auto absorber = absorbers.begin();
  for (falcon::KeccakState* state : states) *state = (absorber++)->finish();
  if (std::optional<Finding> difference = compare_with_list(content, file))
    file.conclude(std::move(*difference));
  if (start == kReservedPrefix) {
    file.conclude({if_reserved,
                   {concat("it starts with ", kReservedPrefix,
                           ", so a raw signature of it could pass for a signature line"),
                    "use a sidecar or a bundle for it"}});
  }
  return file.status == Status::pending;
}

struct RawSigning {
  const SignRequest& request;
  const SecretKey& key;
  Job& job;
  Signer& signer;
  Verifier& verifier;
  SmallFileWriter& writer;
};

class RawSigner {
 public:
  explicit RawSigner(const RawSigning& run)
      : run_(run),
        files_(run.job.report.files),
        padded_size_(sizes_of(run.key.degree()).padded_signature),
        reader_(run.job.progress, [this] { collect(); }),
        signing_(run.signer, [this](Ticket index, ByteView signature) { take_signature(index, signature); }),
        checking_(run.verifier, [this](Ticket index, Verdict verdict) {
          verdict == Verdict::valid ? keep_signature(index) : to_sign_.push_back(index);
        }) {}

  void handle(std::size_t index) {
    if (files_[index].status == Status::pending) attempt(files_[index], [&] { examine(index); });
    sign_waiting();
  }

  void flush() {
    for (collect(); !to_sign_.empty(); collect()) sign_waiting();
  }

 private:
  void collect() {
    checking_.flush();
    signing_.flush();
  }

  void examine(std::size_t index) {
    FileItem& file = files_[index];
    const Bytes old = run_.request.force ? Bytes() : signature_beside(file).value_or(Bytes());
    if (!old.empty() && !looks_like_signature(old))
      return file.conclude(in_the_way(concat(signature_path(file), " is not a Falcon signature")));
    // Only --pad leaves a zero byte at the end.
    const bool right_form = degree_of_signature(old) == run_.key.degree() &&
                            (run_.request.pad ? old.size() == padded_size_ : old.back() != 0);
    falcon::KeccakState hashed{};
    if (!right_form) {
      to_sign_.push_back(index);
    } else if (absorb_file(file, nonce_of(old), {&hashed}, Status::error, reader_)) {
      checking_.add_hashed(0, hashed, old, index);
    }
  }

  static bool looks_like_signature(ByteView bytes) {
    return degree_in_header(bytes.front(), kSignatureKind) &&
           bytes.size() <= sizes_of(Degree::falcon1024).longest_signature;
  }

  // A retry needs a new nonce, and so reads the file again.
  void sign_waiting() {
    while (!to_sign_.empty()) {
      const std::size_t index = to_sign_.back();
      to_sign_.pop_back();
      attempt(files_[index], [&] {
        HashedMessage message = {signing_.new_nonce(0), {}, {}};
        if (absorb_file(files_[index], object_bytes(message.start.nonce),
                        {&message.for_signing, &message.for_checking}, Status::error, reader_)) {
          signing_.add_hashed(0, message, index);
        }
      });
    }
  }

  void take_signature(std::size_t index, ByteView signature) {
    if (signature.empty()) {
      if (++retries_[index] == kMostAttempts)
        throw Error("signing stopped: every attempt at a signature was rejected", "suspect the hardware");
      return to_sign_.push_back(index);
    }
    std::string bytes(text_of(signature));
    if (run_.request.pad) bytes.resize(padded_size_);
    if (attempt(files_[index], [&] { run_.writer.write(signature_path(files_[index]), bytes); }))
      conclude(index, Status::newly_signed);
  }

  void keep_signature(std::size_t index) {
    if (attempt(files_[index], [&] { run_.writer.keep(signature_path(files_[index])); }))
      conclude(index, Status::unchanged);
  }

  void conclude(std::size_t index, Status status) {
    files_[index].status = status;
    files_[index].key = run_.key.fingerprint();
  }

  const RawSigning& run_;
  std::vector<FileItem>& files_;
  std::size_t padded_size_;
  std::vector<std::size_t> to_sign_;
  std::unordered_map<std::size_t, int> retries_;
  ContentReader reader_;
  SignQueue signing_;
  VerifyQueue checking_;
};

// A raw signature does not say whose it is, so each key of its degree is tried.
class RawVerifier {
 public:
  RawVerifier(const PublicKeys& keys, Verifier& verifier, Job& job)
      : keys_(keys),
        files_(job.report.files),
        reader_(job.progress, [this] { flush(); }),
        queue_(verifier, [this](Ticket ticket, Verdict verdict) { take_verdict(ticket, verdict); }) {}

  void handle(std::size_t index) {
    if (files_[index].status == Status::pending) attempt(files_[index], [&] { examine(index); });
  }
  void flush() { queue_.flush(); }

 private:
  void examine(std::size_t index) {
    FileItem& file = files_[index];
    const std::optional<Bytes> signature = signature_beside(file);
    if (!signature) return conclude_without_signature(file, kRawEnding, reader_);
    const std::optional<Degree> degree = degree_of_signature(*signature);
    falcon::KeccakState hashed{};
    try {
      if (!absorb_file(file, degree ? nonce_of(*signature) : ByteView(), {&hashed}, Status::invalid, reader_))
        return;
    } catch (const FileError& error) {
      return fail_signed_file(file, error);
    }
    if (!degree) return file.conclude(bad_signature(Verdict::malformed, signature_path(file)));
    file.conclude({Status::invalid,
                   {"the file, its raw signature or the key is not the one that was signed with",
                    "do not trust it; check -p, and fetch it again from its source"}});
    for (KeyIndex key = 0; key < keys_.size(); ++key) {
      if (keys_[key].degree() == *degree)
        queue_.add_hashed(key, hashed, *signature, index * keys_.size() + key);
    }
  }

  void take_verdict(Ticket ticket, Verdict verdict) {
    if (verdict != Verdict::valid) return;
    FileItem& file = files_[ticket / keys_.size()];
    file.conclude({Status::valid});
    file.key = keys_[static_cast<KeyIndex>(ticket % keys_.size())].fingerprint();
  }

  const PublicKeys& keys_;
  std::vector<FileItem>& files_;
  ContentReader reader_;
  VerifyQueue queue_;
};

}  // namespace

void sign_raw(const SignRequest& request, const SecretKeys& keys, Job& job) {
  const Plan plan = job.engine.plan_for_files(job.report.files.size());
  const PublicKeys public_keys = public_halves(keys);
  Signer signer(job.engine.backend(), keys, plan, request.key_mode);
  Verifier verifier(job.engine.backend(), public_keys, plan);
  const std::vector<FileItem>& files = job.report.files;
  SmallFileWriter writer(SmallFileWriter::best_for(files.size()), files.empty() ? "" : files.front().path);
  const RawSigning run = {request, keys[0], job, signer, verifier, writer};
  work_through(job.report.files, "signing", job, [&run] { return RawSigner(run); });
  writer.finish();
}

void verify_raw(const PublicKeys& keys, Job& job) {
  const Plan plan = job.engine.plan_for_files(job.report.files.size());
  Verifier verifier(job.engine.backend(), keys, plan);
  work_through(job.report.files, "verifying", job, [&] { return RawVerifier(keys, verifier, job); });
}

}  // namespace falcongpu
