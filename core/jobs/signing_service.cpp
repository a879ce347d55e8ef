// A signature from the service is handed on only once it has verified against what this process asked for.
#include "core/jobs/signatory.hpp"
#include "core/service/signer_link.hpp"

namespace falcongpu {
namespace {

constexpr Ticket kOfNewSignature = Ticket{1} << 63;
constexpr u64 kLargestSentFile = 12'000 << 10;  // which fits a line, as base64

class SigningService final : public Signatory {
 public:
  SigningService(const std::string& socket, const PublicKeys& wanted, bool dry_run)
      : link_(socket), keys_(link_.ask_for_keys()), dry_run_(dry_run) {
    for (const PublicKey& key : wanted) {
      if (!keys_.find(key.fingerprint()))
        throw link_.failure(Code::signer_lacks_key, "does not have the key " + to_hex(key.fingerprint()));
    }
    if (wanted.size() != 0) keys_ = wanted;
  }

  [[nodiscard]] const PublicKeys& keys() const override { return keys_; }
  [[nodiscard]] bool signs_here() const override { return false; }
  [[nodiscard]] u64 most_raw_bytes() const override { return kLargestSentFile; }
  std::unique_ptr<LoadedSignatory> load(Backend& backend, const Plan& plan) override;

  SignerLink& link() { return link_; }
  [[nodiscard]] bool is_dry_run() const { return dry_run_; }

 private:
  SignerLink link_;
  PublicKeys keys_;
  bool dry_run_;
};

class ServiceChannel final : public SignChannel {
 public:
  ServiceChannel(SigningService& service, Session& session, Verifier& verifier,
                 SignQueue::Callback on_signature, VerifyQueue::Callback on_verdict)
      : service_(service),
        on_signature_(std::move(on_signature)),
        channel_(session, nullptr, {}, &verifier,
                 [this, of_old = std::move(on_verdict)](Ticket ticket, Verdict verdict) {
                   (ticket & kOfNewSignature) != 0 ? release(ticket & ~kOfNewSignature, verdict)
                                                   : of_old(ticket, verdict);
                 }) {}

  void sign(KeyIndex key, const Claim& claim, ByteView statement, Ticket ticket) override {
    ask(key, claim, Bytes(statement.begin(), statement.end()), ticket);
  }

  void sign_bytes(KeyIndex key, const ReadBytes& read, Ticket ticket) override {
    Bytes message;
    if (!read([&message](ByteView piece) { message.insert(message.end(), piece.begin(), piece.end()); }))
      return;
    const ByteView bytes = message;  // which stay where they are
    ask(key, bytes, std::move(message), ticket);
  }

  VerifyQueue& verifying() override { return channel_.verifying(); }

  void flush() override {
    const std::string answers = asked_.empty() ? "" : service_.link().exchange(requests_, asked_.size());
    std::string_view rest = answers;
    for (std::size_t at = 0; at < asked_.size(); ++at) {
      Asked& asked = asked_[at];
      asked.signature = service_.link().signature_in(take_until(rest, '\n'), at);
      if (asked.signature.size() > longest_by(asked.key)) release(at, Verdict::malformed);
      channel_.verifying().add(asked.key, asked.message, asked.signature, kOfNewSignature | at);
    }
    channel_.flush();
    asked_.clear();
    requests_.clear();
  }

 private:
  struct Asked {
    KeyIndex key;
    Ticket ticket;
    Bytes message;
    Bytes signature = {};
  };

  [[nodiscard]] std::size_t longest_by(KeyIndex key) const {
    constexpr std::size_t kEd25519Bytes = 64;
    const Algorithm& algorithm = service_.keys()[key].algorithm();
    return algorithm.is_falcon() ? algorithm.sizes().padded_signature : kEd25519Bytes;
  }

  template <class What>
  void ask(KeyIndex key, const What& what, Bytes message, Ticket ticket) {
    constexpr std::size_t kMostGrowth = 6;  // of a byte, as JSON
    if (service_.is_dry_run()) return on_signature_(ticket, Bytes(longest_by(key)));
    if (asked_.size() == SignerLink::kMostLines ||
        requests_.size() + kMostGrowth * message.size() > SignerLink::kMostBytes)
      flush();
    append_request(requests_, asked_.size(), service_.keys()[key].fingerprint(), what);
    asked_.push_back({key, ticket, std::move(message)});
  }

  void release(std::size_t at, Verdict verdict) {
    if (verdict != Verdict::valid)
      throw service_.link().failure(Code::signer_faulty, "gave a signature that does not verify");
    on_signature_(asked_[at].ticket, asked_[at].signature);
  }

  SigningService& service_;
  SignQueue::Callback on_signature_;
  std::string requests_;
  std::vector<Asked> asked_;
  Channel channel_;
};

class LoadedService final : public LoadedSignatory {
 public:
  LoadedService(SigningService& service, Backend& backend, const Plan& plan)
      : service_(service), verifier_(backend, service.keys(), plan) {}

  [[nodiscard]] std::size_t under_way_on_a_thread() const override { return SignerLink::kMostLines; }
  Verifier& verifier() override { return verifier_; }
  std::unique_ptr<SignChannel> open(Session& session, SignQueue::Callback on_signature,
                                    VerifyQueue::Callback on_verdict) override {
    return std::make_unique<ServiceChannel>(service_, session, verifier_, std::move(on_signature),
                                            std::move(on_verdict));
  }

 private:
  SigningService& service_;
  Verifier verifier_;
};

std::unique_ptr<LoadedSignatory> SigningService::load(Backend& backend, const Plan& plan) {
  return std::make_unique<LoadedService>(*this, backend, plan);
}

}  // namespace

std::unique_ptr<Signatory> signing_service(const std::string& socket, const PublicKeys& wanted,
                                           bool dry_run) {
  return std::make_unique<SigningService>(socket, wanted, dry_run);
}

}  // namespace falcongpu
