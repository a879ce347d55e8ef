// All that the pipeline knows of a CPU or a GPU: fill a slot, submit it, collect it.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/base/error.hpp"
#include "core/base/hash.hpp"
#include "core/batch/lent_rows.hpp"
#include "core/keys/key.hpp"

namespace falcongpu {

struct SlotShape {
  u32 items;
  u32 payload_words;
};

// Who reads a payload next.
enum class Destination : u8 { this_core, device };

// Host memory, pinned where that helps, that lives as long as its slot and is wiped then.
struct SlotMemory {
  std::span<Item> items;
  std::span<u64> payload;
  std::span<Result> results;
  std::span<u64> output;
  Stamps stamps = {};
  Destination destination = Destination::this_core;
};

// One batch's memory and its place of work. One thread uses it at a time.
class Slot {
 public:
  virtual ~Slot() = default;

  [[nodiscard]] virtual SlotMemory memory() = 0;
  // The memory is the back end's from here until collect() returns. Both throw on a device fault.
  virtual void submit(const BatchParams& params) = 0;
  virtual void collect() = 0;
  // The same for verifications whose payload is still to be laid out. The rows are lent until collect().
  virtual void submit_rows(const BatchParams& params, const LentRows& rows) {
    const SlotMemory own = memory();
    for (u32 row = 0; row < params.count; ++row) rows.lay_out(own.items[row], row, own.payload.data());
    submit(params);
  }
};

// A back end made ready for one operation and degree, with its keys loaded. It outlives its slots.
class Executor {
 public:
  virtual ~Executor() = default;

  // A good batch size when `slots` are to be open at once. Memory may hold it below `wanted`; 0 wants speed.
  [[nodiscard]] virtual u32 batch_size(u32 slots, u32 wanted) const = 0;
  // Any thread may call this.
  [[nodiscard]] virtual std::unique_ptr<Slot> open_slot(SlotShape shape) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // "cpu" or "gpu".
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::string hardware() const = 0;
  // Whether its slots rely on file descriptors, which the threads that use them must then share.
  [[nodiscard]] virtual bool uses_descriptors() const { return true; }
  // How many slots each of so many threads should alternate between.
  [[nodiscard]] virtual u32 slots_per_thread(unsigned threads) const = 0;
  // What a table of keys may take up.
  [[nodiscard]] virtual std::size_t memory_for_keys() const = 0;
  // While the result lives, rows can be fetched from that memory. Null if they cannot, or would gain nothing.
  [[nodiscard]] virtual std::shared_ptr<void> pin(ByteView /*memory*/) { return nullptr; }

  // With KeyMode::per_item there is no table: keys travel with the items.
  [[nodiscard]] virtual std::unique_ptr<Executor> signer(Degree degree,
                                                         std::span<const SecretKey* const> keys,
                                                         KeyMode mode) = 0;
  // With no keys, they travel with the items.
  [[nodiscard]] virtual std::unique_ptr<Executor> verifier(Degree degree,
                                                           std::span<const PublicKey* const> keys) = 0;
  // Its slots take a seed for each candidate, and give up to `count` pairs of keys.
  [[nodiscard]] virtual std::unique_ptr<Executor> key_maker(Degree degree) = 0;
  // Its slots take `count` blocks of a file, and give each one's plain digest.
  [[nodiscard]] virtual std::unique_ptr<Executor> leaf_hasher(HashKind hash) = 0;
};

// Several devices as one. Their slots take turns, and tickets keep the items in order.
std::unique_ptr<Backend> join_backends(std::vector<std::unique_ptr<Backend>> members);

}  // namespace falcongpu
