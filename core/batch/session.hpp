// The way into the pipeline, for any number of threads and for as long as it is wanted. Keys come and go as
// Signers and Verifiers, each on a back end of its own.
//
// A thread with a flood of work opens a Channel and fills its own batches, so that threads never meet. A
// thread with a few requests submits them, and the session's dispatchers batch them with everyone else's.
#pragma once

#include <list>
#include <map>

#include "core/base/threads.hpp"
#include "core/batch/signer.hpp"
#include "core/batch/verifier.hpp"

namespace falcongpu {

struct SessionLimits {
  unsigned channels = 1;                     // open at once, besides one for each dispatcher
  unsigned dispatchers = 1;                  // threads, which start with the first request
  std::size_t request_bytes = 64 << 20;      // held for requests that have not completed
  std::chrono::microseconds deadline{1000};  // how long a request waits for its batch to fill
};

// The answer to a request. With a `failure` it has neither signature nor verdict.
struct Answer {
  Bytes signature;
  Verdict verdict = Verdict::unchecked;
  std::exception_ptr failure;
};

class Session {
 public:
  // It runs once, on a dispatcher. It must not throw or submit.
  using Completion = std::function<void(Answer)>;

  explicit Session(SessionLimits limits) : limits_(limits) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Completes every request that it took.
  ~Session();

  // Any thread may submit. These copy their bytes, and wait while the session is full. The keys must last
  // until the completion runs. A signer that has failed a check fails all later requests.
  void sign(Signer& signer, KeyIndex key, ByteView message, Completion done);
  void verify(Verifier& verifier, KeyIndex key, ByteView message, ByteView signature, Completion done);

 private:
  friend class Channel;
  using Clock = std::chrono::steady_clock;
  using Keys = std::pair<Signer*, Verifier*>;  // one of them

  struct Waiting {
    KeyIndex key;
    Bytes message;
    Bytes signature;
    Completion done;
  };
  struct Group {
    Keys keys;
    Clock::time_point due;
    std::size_t bytes = 0;
    std::vector<Waiting> requests;
  };

  void submit(Keys keys, u32 batch_size, Waiting request);
  void dispatch();
  std::optional<Group> take_due_group();
  static std::vector<Answer> answer(const Group& group);

  SessionLimits limits_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_work_;
  std::list<Group> groups_;  // the one that is due first comes first
  std::map<Keys, std::list<Group>::iterator> filling_;
  std::size_t held_bytes_ = 0;
  unsigned open_channels_ = 0;
  bool closing_ = false;
  std::vector<std::future<void>> dispatchers_;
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
  friend class Session;
  struct Leave {
    void operator()(Session* session) const;
  };

  Channel(std::unique_ptr<Session, Leave> admission, Signer* signer, SignQueue::Callback on_signature,
          Verifier* verifier, VerifyQueue::Callback on_verdict);
  static std::unique_ptr<Session, Leave> enter(Session& session);

  std::unique_ptr<Session, Leave> admission_;
  std::optional<SignQueue> signing_;
  std::optional<VerifyQueue> verifying_;
};

}  // namespace falcongpu
