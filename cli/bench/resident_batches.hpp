// Verifies the same batches again and again from the pipeline's own memory, to time a back end without the
// copying. It stands in for a VerifyQueue.
#pragma once

#include "core/batch/verifier.hpp"

namespace falcongpu {

class ResidentBatches {
 public:
  ResidentBatches(SlotPool& pool, VerifyQueue::Callback callback)
      : pool_(pool), callback_(std::move(callback)) {}

  // The verifier's keys must be of one degree.
  void add(KeyIndex key, ByteView message, ByteView signature, Ticket ticket) {
    if (batches_.empty() || batches_.back().params.count != 0) batches_.emplace_back(pool_, 0);
    PendingBatch& batch = batches_.back();
    add_verification(batch, {{.key = key}, ticket}, {}, message, signature);
    if (batch.requests.size() < pool_.batch_size()) return;
    batch.pack();
    batch.submit();
  }

  void repeat_oldest() {
    receive(batches_.front());
    batches_.push_back(std::move(batches_.front()));
    batches_.pop_front();
    batches_.back().submit();
  }

  void flush() {
    for (; !batches_.empty(); batches_.pop_front()) receive(batches_.front());
  }

 private:
  void receive(const PendingBatch& batch) const {
    batch.collect();
    for (u32 i = 0; i < batch.params.count; ++i)
      callback_(batch.requests[i].ticket, batch.memory.results[i].verdict);
  }

  SlotPool& pool_;
  VerifyQueue::Callback callback_;
  std::deque<PendingBatch> batches_;
};

}  // namespace falcongpu
