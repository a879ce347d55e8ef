#include "core/batch/batcher.hpp"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/base/error.hpp"

namespace falcongpu {
namespace {

constexpr u64 kMostPayloadWords = u64{1} << 28;

// An ordinary store first fetches the line that it is about to replace, which the device will only take away
// again. Verification is limited by that traffic.
#if defined(__x86_64__)
void store_uncached(u64* to, u64 word) {
  _mm_stream_si64(reinterpret_cast<long long*>(to), static_cast<long long>(word));
}
void finish_uncached_stores() { _mm_sfence(); }
#else
void store_uncached(u64* to, u64 word) { *to = word; }
void finish_uncached_stores() {}
#endif

}  // namespace

SlotPool::SlotPool(std::unique_ptr<Executor> executor, const Backend& backend, const Plan& plan,
                   u32 words_per_item)
    : executor_(std::move(executor)),
      slots_per_thread_(plan.slots_per_thread != 0 ? plan.slots_per_thread
                                                   : backend.slots_per_thread(plan.threads)) {
  u64 items = executor_->batch_size(plan.threads * slots_per_thread_, plan.batch);
  if (plan.expected_items != 0)
    items = std::min(items, (plan.expected_items + plan.threads - 1) / plan.threads);
  shape_ = {static_cast<u32>(items), static_cast<u32>(std::min(items * words_per_item, kMostPayloadWords))};
}

std::unique_ptr<Slot> SlotPool::take(u32 words) {
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<Slot> slot = std::move(idle_.back());
      idle_.pop_back();
      if (slot->memory().payload.size() >= words) return slot;
    }
  }
  const u32 payload_words = words <= shape_.payload_words ? shape_.payload_words : std::bit_ceil(words);
  return executor_->open_slot({shape_.items, payload_words});
}

void SlotPool::give_back(std::unique_ptr<Slot> slot) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(slot));
}

// It follows the clock, since a new slot may get the memory of another pool's.
u64 SlotPool::next_serial() {
  const auto now = static_cast<u64>(std::chrono::steady_clock::now().time_since_epoch().count());
  const std::lock_guard lock(mutex_);
  return last_serial_ = std::max(last_serial_ + 1, now);
}

PendingBatch::PendingBatch(SlotPool& its_pool, u32 least_words)
    : pool(&its_pool), slot(its_pool.take(least_words)), memory(slot->memory()) {
  requests.reserve(memory.items.size());
}

void PendingBatch::add(Request request, Parts parts) {
  request.item.first_word = params.payload_words;
  requests.push_back(request);
  u64* to = memory.payload.data() + params.payload_words;
  for (const ByteView part : parts) to = put_bytes(to, part, memory.destination);
  params.payload_words = static_cast<u32>(to - memory.payload.data());
}

void PendingBatch::pack() {
  // Neighbouring lanes that share a key read it once.
  const auto table_index = [](const Request& request) { return request.item.key; };
  if (!std::ranges::is_sorted(requests, {}, table_index)) std::ranges::stable_sort(requests, {}, table_index);
  std::ranges::transform(requests, memory.items.begin(), &Request::item);
  params.count = static_cast<u32>(requests.size());
}

void PendingBatch::submit() {
  *memory.stamps.items = *memory.stamps.payload = serial = pool->next_serial();
  finish_uncached_stores();
  lent ? slot->submit_rows(params, *lent) : slot->submit(params);
}

void PendingBatch::collect() const {
  slot->collect();
  if (*memory.stamps.results != serial || (!memory.output.empty() && *memory.stamps.output != serial)) {
    throw Error(Code::backend_faulty, "part of a batch was lost on its way to or from the back end");
  }
}

void Batcher::add(Request request, Parts parts) {
  u64 words = 0;
  for (const ByteView part : parts) words += falcon::words_for(part.size());
  if (words > kMostPayloadWords) throw Error(Code::malformed, "a message of over 2 GiB must be streamed");
  if (filling_ && (filling_->requests.size() == filling_->memory.items.size() ||
                   filling_->params.payload_words + words > filling_->memory.payload.size())) {
    submit();
  }
  if (!filling_) start_filling(static_cast<u32>(words));
  filling_->add(request, parts);
}

u32 Batcher::add_rows(const LentRows& rows, u32 count, const std::function<Request(u32)>& request_for) {
  const u32 words = rows.words_per_item();
  if (filling_) submit();
  start_filling(words);
  const SlotMemory& memory = filling_->memory;
  count =
      static_cast<u32>(std::min<std::size_t>({count, memory.items.size(), memory.payload.size() / words}));
  for (u32 row = 0; row < count; ++row)
    filling_->requests.emplace_back(request_for(row)).item.first_word = row * words;
  filling_->params.payload_words = count * words;
  filling_->lent = rows;
  submit();
  return count;
}

void Batcher::start_filling(u32 least_words) {
  if (away_.size() == pool_.slots_per_thread()) receive_oldest();
  filling_.emplace(pool_, least_words);
}

void Batcher::flush() {
  if (filling_) submit();
  while (!away_.empty()) receive_oldest();
}

void Batcher::submit() {
  PendingBatch& batch = away_.emplace_back(std::move(*filling_));
  filling_.reset();
  batch.pack();
  handler_.prepare(batch.params);
  batch.submit();
}

void Batcher::receive_oldest() {
  away_.front().collect();
  handler_.receive(away_.front());
  pool_.give_back(std::move(away_.front().slot));
  away_.pop_front();
}

u64* put_bytes(u64* to, ByteView bytes, Destination destination) {
  if (bytes.empty()) return to;
  const std::size_t whole = (bytes.size() - 1) / 8;
  u64 last = 0;
  for (std::size_t i = bytes.size(); i > 8 * whole; --i) last = last << 8 | bytes[i - 1];
  if (destination == Destination::device) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < whole; ++i)
      store_uncached(to + i, falcon::load_as<u64>(bytes.data() + 8 * i));
    store_uncached(to + whole, last);
  } else {
    std::memcpy(to, bytes.data(), 8 * whole);
    to[whole] = last;
  }
  return to + whole + 1;
}

}  // namespace falcongpu
