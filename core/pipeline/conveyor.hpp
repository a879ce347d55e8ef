// The part of a queue that signing and verifying share: slots that take turns, from a pool.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "core/pipeline/backend.hpp"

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

// A station and its idle slots. Pinned and device memory are slow to get, so slots are reused.
class SlotPool {
 public:
  // `words_per_item` sizes the payload; a batch of larger items just holds fewer.
  SlotPool(std::unique_ptr<Station> station, const Backend& backend, const Plan& plan, u32 words_per_item);

  [[nodiscard]] u32 batch_size() const { return shape_.items; }
  [[nodiscard]] u32 slots_per_thread() const { return slots_per_thread_; }
  [[nodiscard]] Station& station() const { return *station_; }

  // A slot whose payload holds at least `words`.
  std::unique_ptr<Slot> take(u32 words);
  void give_back(std::unique_ptr<Slot> slot);

 private:
  std::unique_ptr<Station> station_;
  u32 slots_per_thread_;
  SlotShape shape_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> idle_;
};

struct Entry {
  Item item;
  Ticket ticket;
  const SecretKey* signing_key = nullptr;
};

// A slot in use.
struct Load {
  std::unique_ptr<Slot> slot;
  SlotMemory memory;
  std::vector<Entry> entries;  // once submitted, in the order of the results
  Order order;
  u64 serial = 0;

  // Stamps the batch with a serial that no other in this process has had.
  void submit();
  // Throws unless that serial came back with each array.
  void collect() const;
};

// One thread's batches of one degree: it fills one while the others are away.
class Conveyor {
 public:
  class Handler {
   public:
    virtual void prepare(Order& order) = 0;
    // Deals with a collected load's results. It must not add to the conveyor.
    virtual void receive(const Load& load) = 0;

   protected:
    ~Handler() = default;
  };

  Conveyor(SlotPool& pool, Handler& handler) : pool_(pool), handler_(handler) {}

  // Each part starts on a word boundary of the payload, and is filled up with zeros.
  void add(Entry entry, std::initializer_list<ByteView> parts);
  // Submits what has been added and receives everything.
  void flush();
  // Receives the oldest batch and submits it again as it lies. For timing a back end without the filling.
  void repeat_oldest();

 private:
  void submit();
  void receive_oldest();

  SlotPool& pool_;
  Handler& handler_;
  std::optional<Load> filling_;
  std::deque<Load> away_;
};

// Copies bytes to a payload, fills the last word with zeros, and returns the next.
u64* put_bytes(u64* to, ByteView bytes, Destination destination);

}  // namespace falcongpu
