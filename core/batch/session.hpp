// The way into the pipeline, for any number of threads and for as long as it is wanted. Keys come and go as
// Signers and Verifiers, each on a back end of its own.
//
// Each thread opens a Channel and fills its own batches, so that threads never meet.
#pragma once

#include "core/base/threads.hpp"
#include "core/batch/signer.hpp"
#include "core/batch/verifier.hpp"

namespace falcongpu {

// It bounds the memory of batches, by admitting only so many channels at once.
class Session {
 public:
  explicit Session(unsigned channels) : channels_(channels) {}

 private:
  friend class Channel;

  const unsigned channels_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  unsigned open_channels_ = 0;
};

// One thread's own queues. Opening one waits until the session has room, so a thread holds one at a time.
class Channel {
 public:
  // Either kind of keys may be null.
  Channel(Session& session, Signer* signer, SignQueue::Callback on_signature, Verifier* verifier,
          VerifyQueue::Callback on_verdict);

  SignQueue& signing() { return *signing_; }
  VerifyQueue& verifying() { return *verifying_; }
  // Returns once everything added has come back.
  void flush();

 private:
  struct Leave {
    void operator()(Session* session) const;
  };

  static std::unique_ptr<Session, Leave> enter(Session& session);

  std::unique_ptr<Session, Leave> admission_;
  std::optional<SignQueue> signing_;
  std::optional<VerifyQueue> verifying_;
};

}  // namespace falcongpu
