#include "core/batch/leaf_queue.hpp"

#include <algorithm>
#include <utility>

#include "core/batch/leaf_stage.hpp"

namespace falcongpu {
namespace {

static_assert(kLeafWords * sizeof(u64) == kTreeBlock);

std::span<u8> as_bytes(std::span<u64> words) {
  return {reinterpret_cast<u8*>(words.data()), words.size_bytes()};
}

}  // namespace

LeafHasher::LeafHasher(Backend& backend, HashKind tree, unsigned threads)
    : plain_(plain_of(tree)),
      pool_(backend.leaf_hasher(plain_), backend,
            {.threads = std::min(threads, kMostThreads), .batch = kTreePiece / kTreeBlock}, kLeafWords) {
  if (!holds_a_piece()) return;
  Bytes expected;
  const auto fill = [&](std::span<u8> piece) {
    u32 state = 1;
    for (u8& byte : piece) byte = static_cast<u8>((state = state * 1664525 + 1013904223) >> 24);
    Hasher hasher(plain_);
    hash_blocks(hasher, piece, expected);
  };
  const std::unique_ptr<LeafQueue> queue = LeafQueue::try_open(*this);
  queue->add(kTreePiece, fill, [&](ByteView digests) {
    if (!std::ranges::equal(digests, expected))
      throw Error(Code::backend_faulty,
                  concat("the ", backend.name(), " back end failed its ", name_of(tree), " self-test"));
  });
  queue->flush();
}

std::unique_ptr<LeafQueue> LeafQueue::try_open(LeafHasher& hasher) {
  const std::unique_lock lock(hasher.opening_, std::try_to_lock);
  if (!lock.owns_lock() || hasher.queues_ == LeafHasher::kMostThreads || !hasher.holds_a_piece())
    return nullptr;
  return std::unique_ptr<LeafQueue>(new LeafQueue(hasher));
}

LeafQueue::LeafQueue(LeafHasher& hasher) : hasher_(hasher), oracle_(hasher.plain_) {
  while (turns_.size() < hasher.pool_.slots_per_thread())
    turns_.push_back({PendingBatch(hasher.pool_, kTreePiece / sizeof(u64)), {}});
  ++hasher_.queues_;
}

LeafQueue::~LeafQueue() {
  const std::lock_guard lock(hasher_.opening_);
  --hasher_.queues_;
  try {
    for (; !turns_.empty(); turns_.pop_back()) {
      if (!turns_.back().receive) hasher_.pool_.give_back(std::move(turns_.back().batch.slot));
    }
  } catch (const std::bad_alloc&) {
    // Then the slot is freed instead.
  }
}

void LeafQueue::add(std::size_t size, const Fill& fill, Receive receive) {
  Turn& turn = turns_[next_];
  collect(turn);
  const auto leaves = static_cast<u32>((size + kTreeBlock - 1) / kTreeBlock);
  const std::span<u8> blocks = as_bytes(turn.batch.memory.payload).first(leaves * kTreeBlock);
  fill(blocks.first(size));
  std::ranges::fill(blocks.subspan(size), 0);
  turn.batch.params = {.count = leaves, .payload_words = leaves * kLeafWords};
  turn.receive = std::move(receive);
  turn.batch.submit();
  next_ = (next_ + 1) % turns_.size();
}

void LeafQueue::flush() {
  for (std::size_t step = 0; step < turns_.size(); ++step) collect(turns_[(next_ + step) % turns_.size()]);
}

void LeafQueue::collect(Turn& turn) {
  if (!turn.receive) return;
  const PendingBatch& batch = turn.batch;
  batch.collect();
  const std::size_t digest_size = size_of(hasher_.plain_);
  const ByteView digests = as_bytes(batch.memory.output).first(batch.params.count * digest_size);
  u32 leaf = 0;
  fill_random(writable_bytes(leaf));
  leaf %= batch.params.count;
  Bytes again;
  hash_blocks(oracle_, as_bytes(batch.memory.payload).subspan(leaf * kTreeBlock, kTreeBlock), again);
  if (!std::ranges::equal(again, digests.subspan(leaf * digest_size, digest_size)))
    throw Error(Code::backend_faulty, "the back end and the CPU disagree on the digest of a block");
  std::exchange(turn.receive, {})(digests);
}

}  // namespace falcongpu
