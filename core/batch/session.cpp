#include "core/batch/session.hpp"

namespace falcongpu {

Session::~Session() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_all();
  dispatchers_.clear();
}

void Session::sign(Signer& signer, KeyIndex key, ByteView message, Completion done) {
  submit({&signer, nullptr}, signer.batch_size(key),
         {key, {message.begin(), message.end()}, {}, std::move(done)});
}

void Session::verify(Verifier& verifier, KeyIndex key, ByteView message, ByteView signature,
                     Completion done) {
  submit({nullptr, &verifier}, verifier.batch_size(key),
         {key, {message.begin(), message.end()}, {signature.begin(), signature.end()}, std::move(done)});
}

void Session::submit(Keys keys, u32 batch_size, Waiting request) {
  const std::size_t bytes = sizeof(Waiting) + sizeof(Answer) + request.message.size() +
                            std::max<std::size_t>(request.signature.size(), kLongestSignature);
  if (bytes > limits_.request_bytes)
    throw Error(Code::malformed, "the request is larger than the session holds");
  std::unique_lock lock(mutex_);
  while (dispatchers_.size() < limits_.dispatchers) {
    dispatchers_.reserve(limits_.dispatchers);  // or a failure to keep it would wait for it, under the lock
    const StopScope not_the_callers{StopSource()};
    std::future<void> dispatcher = start_task([this] { dispatch(); });
    if (!has_thread(dispatcher)) break;
    dispatchers_.push_back(std::move(dispatcher));
  }
  if (dispatchers_.empty()) throw Error(Code::too_many_threads, "cannot start a thread for requests");
  wait_until(has_room_, lock, [&] { return held_bytes_ + bytes <= limits_.request_bytes; });

  if (!filling_.contains(keys)) {
    std::list<Group> fresh = {{keys, Clock::now() + limits_.deadline}};
    filling_.emplace(keys, fresh.begin());
    groups_.splice(groups_.end(), fresh);
    has_work_.notify_one();
  }
  const auto group = filling_.at(keys);
  group->requests.push_back(std::move(request));
  group->bytes += bytes;
  held_bytes_ += bytes;
  if (group->requests.size() < batch_size) return;
  group->due = {};  // a full batch goes at once, behind the other full ones
  filling_.erase(keys);
  const auto is_later = [](const Group& other) { return other.due != Clock::time_point(); };
  groups_.splice(std::ranges::find_if(groups_, is_later), groups_, group);
  has_work_.notify_one();
}

std::optional<Session::Group> Session::take_due_group() {
  std::unique_lock lock(mutex_);
  while (!closing_ && (groups_.empty() || Clock::now() < groups_.front().due)) {
    if (groups_.empty()) {
      has_work_.wait(lock);
    } else {
      has_work_.wait_until(lock, Clock::time_point(groups_.front().due));
    }
  }
  if (groups_.empty()) return std::nullopt;
  // Full batches must not keep a lone request waiting past its deadline.
  const auto is_overdue = [now = Clock::now()](const Group& each) {
    return each.due != Clock::time_point() && each.due <= now;
  };
  auto next = std::ranges::find_if(groups_, is_overdue);
  if (next == groups_.end()) next = groups_.begin();
  if (next->due != Clock::time_point()) filling_.erase(next->keys);
  Group group = std::move(*next);
  groups_.erase(next);
  if (!groups_.empty()) has_work_.notify_one();
  return group;
}

std::vector<Answer> Session::answer(const Group& group) {
  const auto [signer, verifier] = group.keys;
  std::vector<Answer> answers(group.requests.size());
  Channel channel(
      nullptr, signer,
      [&](Ticket at, ByteView made) { answers[at].signature.assign(made.begin(), made.end()); }, verifier,
      [&](Ticket at, Verdict verdict) { answers[at].verdict = verdict; });
  for (Ticket at = 0; at < answers.size(); ++at) {
    const Waiting& request = group.requests[at];
    signer != nullptr ? channel.signing().add(request.key, request.message, at)
                      : channel.verifying().add(request.key, request.message, request.signature, at);
  }
  channel.flush();
  return answers;
}

void Session::dispatch() {
  while (std::optional<Group> group = take_due_group()) {
    std::vector<Answer> answers;
    std::exception_ptr failure;
    try {
      answers = answer(*group);
    } catch (...) {
      failure = std::current_exception();
    }
    for (std::size_t at = 0; at < group->requests.size(); ++at)
      group->requests[at].done(failure ? Answer{.failure = failure} : std::move(answers[at]));
    group->requests.clear();
    const std::lock_guard lock(mutex_);
    held_bytes_ -= group->bytes;
    has_room_.notify_all();
  }
}

Channel::Channel(Session& session, Signer* signer, SignQueue::Callback on_signature, Verifier* verifier,
                 VerifyQueue::Callback on_verdict)
    : Channel(enter(session), signer, std::move(on_signature), verifier, std::move(on_verdict)) {}

Channel::Channel(std::unique_ptr<Session, Leave> admission, Signer* signer, SignQueue::Callback on_signature,
                 Verifier* verifier, VerifyQueue::Callback on_verdict)
    : admission_(std::move(admission)) {
  if (signer != nullptr) signing_.emplace(*signer, std::move(on_signature));
  if (verifier != nullptr) verifying_.emplace(*verifier, std::move(on_verdict));
}

std::unique_ptr<Session, Channel::Leave> Channel::enter(Session& session) {
  std::unique_lock lock(session.mutex_);
  wait_until(session.has_room_, lock, [&] { return session.open_channels_ < session.limits_.channels; });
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
