#include "core/jobs/signatory.hpp"

namespace falcongpu {
namespace {

class OwnChannel final : public SignChannel {
 public:
  OwnChannel(Session& session, Signer& signer, SignQueue::Callback on_signature, Verifier& verifier,
             VerifyQueue::Callback on_verdict)
      : channel_(session, &signer, std::move(on_signature), &verifier, std::move(on_verdict)) {}

  void sign(KeyIndex key, const Claim& /*claim*/, ByteView statement, Ticket ticket) override {
    channel_.signing().add(key, statement, ticket);
  }

  void sign_bytes(KeyIndex key, const ReadBytes& read, Ticket ticket) override {
    MessageHasher message = channel_.signing().begin_message(key);
    if (read([&message](ByteView piece) { message.update(piece); }))
      channel_.signing().add(key, message, ticket);
  }

  VerifyQueue& verifying() override { return channel_.verifying(); }
  void flush() override { channel_.flush(); }

 private:
  Channel channel_;
};

class LoadedOwnKeys final : public LoadedSignatory {
 public:
  LoadedOwnKeys(Backend& backend, const SecretKeys& keys, const PublicKeys& public_keys, const Plan& plan,
                std::optional<KeyMode> mode)
      : signer_(backend, keys, plan, mode), verifier_(backend, public_keys, plan) {}

  [[nodiscard]] std::size_t under_way_on_a_thread() const override { return signer_.under_way_on_a_thread(); }
  Verifier& verifier() override { return verifier_; }
  std::unique_ptr<SignChannel> open(Session& session, SignQueue::Callback on_signature,
                                    VerifyQueue::Callback on_verdict) override {
    return std::make_unique<OwnChannel>(session, signer_, std::move(on_signature), verifier_,
                                        std::move(on_verdict));
  }

 private:
  Signer signer_;
  Verifier verifier_;
};

class OwnKeys final : public Signatory {
 public:
  OwnKeys(const SecretKeys& keys, std::optional<KeyMode> mode)
      : keys_(keys), public_keys_(public_halves(keys)), mode_(mode) {}

  [[nodiscard]] const PublicKeys& keys() const override { return public_keys_; }
  [[nodiscard]] bool signs_here() const override { return true; }
  std::unique_ptr<LoadedSignatory> load(Backend& backend, const Plan& plan) override {
    return std::make_unique<LoadedOwnKeys>(backend, keys_, public_keys_, plan, mode_);
  }

 private:
  const SecretKeys& keys_;
  PublicKeys public_keys_;
  std::optional<KeyMode> mode_;
};

}  // namespace

std::unique_ptr<Signatory> own_keys(const SecretKeys& keys, std::optional<KeyMode> mode) {
  return std::make_unique<OwnKeys>(keys, mode);
}

}  // namespace falcongpu
