#include "core/batch/session.hpp"

namespace falcongpu {

Channel::Channel(Session& session, Signer* signer, SignQueue::Callback on_signature, Verifier* verifier,
                 VerifyQueue::Callback on_verdict)
    : admission_(enter(session)) {
  if (signer != nullptr) signing_.emplace(*signer, std::move(on_signature));
  if (verifier != nullptr) verifying_.emplace(*verifier, std::move(on_verdict));
}

std::unique_ptr<Session, Channel::Leave> Channel::enter(Session& session) {
  std::unique_lock lock(session.mutex_);
  wait_until(session.has_room_, lock, [&] { return session.open_channels_ < session.channels_; });
  ++session.open_channels_;
  return std::unique_ptr<Session, Leave>(&session);
}

void Channel::Leave::operator()(Session* session) const {
  const std::lock_guard lock(session->mutex_);
  --session->open_channels_;
  session->has_room_.notify_all();
}

void Channel::flush() {
  if (verifying_) verifying_->flush();
  if (signing_) signing_->flush();
}

}  // namespace falcongpu
