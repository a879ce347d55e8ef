// Who makes a job's signatures: keys in this process, or a signing service.
#pragma once

#include "core/batch/session.hpp"
#include "core/formats/line.hpp"

namespace falcongpu {

// Gives a file's bytes to the function that it is given. False if the file is not to be signed after all.
using ReadBytes = std::function<bool(const std::function<void(ByteView)>&)>;

// One thread's way to new signatures, and to verdicts on old ones. Both come back as they do from a Channel.
class SignChannel {
 public:
  virtual ~SignChannel() = default;

  virtual void sign(KeyIndex key, const Claim& claim, ByteView statement, Ticket ticket) = 0;
  // No signature comes back if `read` gives false.
  virtual void sign_bytes(KeyIndex key, const ReadBytes& read, Ticket ticket) = 0;
  virtual VerifyQueue& verifying() = 0;
  virtual void flush() = 0;
};

// What a signatory has on a back end.
class LoadedSignatory {
 public:
  virtual ~LoadedSignatory() = default;

  // The most signatures of one key that a channel may hold back.
  [[nodiscard]] virtual std::size_t under_way_on_a_thread() const = 0;
  virtual Verifier& verifier() = 0;
  virtual std::unique_ptr<SignChannel> open(Session& session, SignQueue::Callback on_signature,
                                            VerifyQueue::Callback on_verdict) = 0;
};

class Signatory {
 public:
  virtual ~Signatory() = default;

  [[nodiscard]] virtual const PublicKeys& keys() const = 0;
  // Otherwise this process only verifies.
  [[nodiscard]] virtual bool signs_here() const = 0;
  // Of a file whose own bytes are signed.
  [[nodiscard]] virtual u64 most_raw_bytes() const { return UINT64_MAX; }
  virtual std::unique_ptr<LoadedSignatory> load(Backend& backend, const Plan& plan) = 0;
};

std::unique_ptr<Signatory> own_keys(const SecretKeys& keys, std::optional<KeyMode> mode);

// It uses all the service's keys or, if there are any `wanted`, exactly those. In a dry run it asks for no
// signature, since each would be logged, and gives blanks.
std::unique_ptr<Signatory> signing_service(const std::string& socket, const PublicKeys& wanted, bool dry_run);

}  // namespace falcongpu
