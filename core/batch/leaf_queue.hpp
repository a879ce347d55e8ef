// Hashing the leaves of tree hashes on a back end, a piece of a file to a batch.
#pragma once

#include <atomic>
#include <functional>

#include "core/base/merkle.hpp"
#include "core/batch/batcher.hpp"

namespace falcongpu {

// What the threads share for one kind of tree.
class LeafHasher {
 public:
  // The link is full by then, and each thread pins two pieces of memory.
  static constexpr unsigned kMostThreads = 16;

  // Throws unless the back end gives OpenSSL's digests for a known piece.
  LeafHasher(Backend& backend, HashKind tree, unsigned threads);

  // False where the back end is short of memory.
  [[nodiscard]] bool holds_a_piece() const { return pool_.batch_size() * kTreeBlock == kTreePiece; }

 private:
  friend class LeafQueue;

  HashKind plain_;
  SlotPool pool_;
  std::mutex opening_;
  unsigned queues_ = 0;
};

// One thread's pieces: it reads one into a slot while another is away.
class LeafQueue {
 public:
  using Fill = std::function<void(std::span<u8>)>;
  using Receive = std::function<void(ByteView digests)>;

  // Null if enough threads have one, or another is opening its own. That takes milliseconds, which this one
  // can spend hashing.
  static std::unique_ptr<LeafQueue> try_open(LeafHasher& hasher);

  LeafQueue(const LeafQueue&) = delete;
  LeafQueue& operator=(const LeafQueue&) = delete;
  ~LeafQueue();

  // Has `size` bytes filled in. `receive` is called from a later add() or flush(), once the batch has
  // returned its serial and a leaf chosen at random has been hashed again.
  void add(std::size_t size, const Fill& fill, Receive receive);
  void flush();

 private:
  friend class LeafHasher;

  struct Turn {
    PendingBatch batch;
    Receive receive;  // empty unless the batch is away
  };

  explicit LeafQueue(LeafHasher& hasher);
  void collect(Turn& turn);

  LeafHasher& hasher_;
  Hasher oracle_;
  std::vector<Turn> turns_;
  std::size_t next_ = 0;
};

}  // namespace falcongpu
