#include "core/service/exchange_queue.hpp"

namespace falcongpu {

void ExchangeQueue::push(std::shared_ptr<Exchange> exchange) {
  constexpr std::size_t kShortLines = 8;
  constexpr std::size_t kShortBytes = 8 << 10;
  const bool is_short = exchange->lines <= kShortLines && exchange->requests.size() <= kShortBytes;
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  (is_short ? short_ : long_).push_back({turns_++, std::move(exchange)});
  (is_short && std::exchange(short_lane_is_free_, false) ? has_short_ : has_any_).notify_one();
}

// A few short ones are left to their own lane, since they would be slower in a flood's batch.
std::deque<ExchangeQueue::Waiting>* ExchangeQueue::line_to_serve(Lane lane, bool has_long) {
  constexpr std::size_t kFew = 8;
  const bool may_take_short =
      lane == Lane::short_only || short_.size() > kFew || (!has_long && long_.empty());
  const bool has_short = may_take_short && !short_.empty();
  if (lane == Lane::short_only || long_.empty()) return has_short ? &short_ : nullptr;
  return has_short && short_.front().turn < long_.front().turn ? &short_ : &long_;
}

Exchanges ExchangeQueue::take(Lane lane, std::size_t most_lines) {
  constexpr std::size_t kMostBytes = 4 << 20;
  std::unique_lock lock(mutex_);
  while (!is_closed_ && line_to_serve(lane, false) == nullptr) {
    short_lane_is_free_ |= lane == Lane::short_only;
    (lane == Lane::short_only ? has_short_ : has_any_).wait(lock);
  }
  Exchanges taken;
  bool has_long = false;
  for (std::size_t lines = 0, bytes = 0; lines < most_lines && bytes < kMostBytes;) {
    std::deque<Waiting>* const line = line_to_serve(lane, has_long);
    if (line == nullptr) break;
    has_long |= line == &long_;
    taken.push_back(std::move(line->front().exchange));
    line->pop_front();
    lines += taken.back()->lines;
    bytes += taken.back()->requests.size();
  }
  if (!short_.empty() || !long_.empty()) has_any_.notify_one();
  return taken;
}

void ExchangeQueue::close() {
  std::array<std::deque<Waiting>, 2> dropped;  // outside the lock, since their clients may go with them
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  short_.swap(dropped[0]);
  long_.swap(dropped[1]);
  has_short_.notify_all();
  has_any_.notify_all();
}

}  // namespace falcongpu
