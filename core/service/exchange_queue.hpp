// Where all the clients' requests wait, and are made into batches.
#pragma once

#include <deque>

#include "core/service/exchange.hpp"

namespace falcongpu {

// It is fair because each client may have only so much waiting, and that is taken in the order it came.
// Nothing waits for a batch to fill: batches grow only while the workers are busy.
class ExchangeQueue {
 public:
  // One worker takes only short exchanges, so that they never wait for a flood.
  enum class Lane : u8 { short_only, any };

  void push(std::shared_ptr<Exchange> exchange);
  // Waits for at least one, and adds more up to that many lines. Gives none once it is closed.
  Exchanges take(Lane lane, std::size_t most_lines);
  // Drops what is waiting.
  void close();

 private:
  struct Waiting {
    u64 turn;
    std::shared_ptr<Exchange> exchange;
  };

  std::deque<Waiting>* line_to_serve(Lane lane, bool has_long);

  std::mutex mutex_;
  std::condition_variable has_short_;
  std::condition_variable has_any_;
  std::deque<Waiting> short_;
  std::deque<Waiting> long_;
  u64 turns_ = 0;
  bool short_lane_is_free_ = false;
  bool is_closed_ = false;
};

}  // namespace falcongpu
