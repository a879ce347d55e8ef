// Hands the places of a list out to threads, each place once.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

namespace falcongpu {

// The list falls into equal shares. A thread works through its own, and then helps with the others.
class WorkQueue {
  struct alignas(64) Share {
    std::atomic<std::size_t> next;
    std::size_t end;
  };

 public:
  struct Range {
    std::size_t first;
    std::size_t end;
  };

  // One thread's place in the queue.
  class Cursor {
   public:
    Cursor(WorkQueue& queue, std::size_t thread)
        : shares_(queue.shares_), current_(thread % shares_.size()) {}

    // Up to `count` neighbours; nothing once all are taken.
    std::optional<Range> take(std::size_t count) {
      for (; emptied_ < shares_.size(); ++emptied_, current_ = (current_ + 1) % shares_.size()) {
        Share& share = shares_[current_];
        const std::size_t first = share.next.fetch_add(count);
        if (first < share.end) return Range{first, std::min(first + count, share.end)};
      }
      return std::nullopt;
    }

   private:
    std::vector<Share>& shares_;
    std::size_t current_;
    std::size_t emptied_ = 0;
  };

  WorkQueue(std::size_t places, std::size_t shares) : shares_(std::max<std::size_t>(shares, 1)) {
    std::size_t given = 0;
    for (std::size_t index = 0; index < shares_.size(); ++index) {
      shares_[index].next = given;
      shares_[index].end = given += (places - given) / (shares_.size() - index);
    }
  }

 private:
  std::vector<Share> shares_;
};

}  // namespace falcongpu
