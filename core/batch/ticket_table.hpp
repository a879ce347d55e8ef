// What one thread must remember of its items until their answers come back.
#pragma once

#include <vector>

#include "core/batch/batcher.hpp"

namespace falcongpu {

// Places are used again as they were left, so that their buffers are too. Only take() moves them.
template <class T>
class TicketTable {
 public:
  Ticket take() {
    if (free_.empty()) {
      places_.emplace_back();
      return places_.size() - 1;
    }
    const Ticket ticket = free_.back();
    free_.pop_back();
    return ticket;
  }
  void give_back(Ticket ticket) { free_.push_back(ticket); }

  T& operator[](Ticket ticket) { return places_[ticket]; }

 private:
  std::vector<T> places_;
  std::vector<Ticket> free_;
};

}  // namespace falcongpu
