// The part of a queue that signing and verifying share: slots that take turns, from a pool.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "core/batch/backend.hpp"

namespace falcongpu {

// The caller's own label for an item.
using Ticket = u64;

// How a job will use a back end.
struct Plan {
  unsigned threads = 1;
  u32 batch = 0;             // items; 0 leaves it to the back end
  u32 slots_per_thread = 0;  // 0 leaves it to the back end
  u64 expected_items = 0;    // 0 if unknown; a small job gets small batches
};

// An executor and its idle slots. Pinned and device memory are slow to get, so slots are reused. A Batcher
// holds at most slots_per_thread() of them, and a Session admits only so many at once.
class SlotPool {
 public:
  // `words_per_item` sizes the payload; a batch of larger items just holds fewer.
  SlotPool(std::unique_ptr<Executor> executor, const Backend& backend, const Plan& plan, u32 words_per_item);

  [[nodiscard]] u32 batch_size() const { return shape_.items; }
  [[nodiscard]] u32 slots_per_thread() const { return slots_per_thread_; }

  // A slot whose payload holds at least `words`.
  std::unique_ptr<Slot> take(u32 words);
  void give_back(std::unique_ptr<Slot> slot);
  // One that no slot has held before.
  u64 next_serial();

 private:
  std::unique_ptr<Executor> executor_;
  u32 slots_per_thread_;
  SlotShape shape_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> idle_;
  u64 last_serial_ = 0;
};

struct Request {
  Item item;
  Ticket ticket;
  const SecretKey* signing_key = nullptr;
};

// An item's bytes. Each part starts on a word boundary of the payload, and is filled up with zeros.
using Parts = std::initializer_list<ByteView>;

// A slot in use.
struct PendingBatch {
  PendingBatch(SlotPool& its_pool, u32 least_words);

  SlotPool* pool;
  std::unique_ptr<Slot> slot;
  SlotMemory memory;
  std::vector<Request> requests;  // once packed, in the order of the results
  BatchParams params;
  u64 serial = 0;
  std::optional<LentRows> lent;  // in place of the payload

  // It must have room.
  void add(Request request, Parts parts);
  void pack();
  // Stamps the batch with a new serial.
  void submit();
  // Throws unless that serial came back with each array.
  void collect() const;
};

// One thread's batches of one degree: it fills one while the others are away.
class Batcher {
 public:
  class Handler {
   public:
    virtual void prepare(BatchParams& params) = 0;
    // Deals with a collected batch's results. It must not add to the batcher.
    virtual void receive(const PendingBatch& batch) = 0;

   protected:
    ~Handler() = default;
  };

  Batcher(SlotPool& pool, Handler& handler) : pool_(pool), handler_(handler) {}

  void add(Request request, Parts parts);
  // Sends as many of `count` rows as a batch of their own holds, and returns their number.
  u32 add_rows(const LentRows& rows, u32 count, const std::function<Request(u32 row)>& request_for);
  // Submits what has been added and receives everything.
  void flush();

 private:
  void start_filling(u32 least_words);
  void submit();
  void receive_oldest();

  SlotPool& pool_;
  Handler& handler_;
  std::optional<PendingBatch> filling_;
  std::deque<PendingBatch> away_;
};

// Copies bytes to a payload, fills the last word with zeros, and returns the next.
u64* put_bytes(u64* to, ByteView bytes, Destination destination);

}  // namespace falcongpu
