// All that the pipeline knows of a CPU or a GPU: fill a slot, submit it, collect it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/base/error.hpp"
#include "core/keys/key.hpp"
#include "core/pipeline/batch.hpp"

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
  virtual void submit(const Order& order) = 0;
  virtual void collect() = 0;
};

// A back end made ready for one operation and degree, with its keys loaded. It outlives its slots.
class Station {
 public:
  virtual ~Station() = default;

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
  // How many slots each of so many threads should alternate between.
  [[nodiscard]] virtual u32 slots_per_thread(unsigned threads) const = 0;
  // What a table of keys may take up.
  [[nodiscard]] virtual std::size_t memory_for_keys() const = 0;

  // In raw mode there is no table: keys travel with the items.
  [[nodiscard]] virtual std::unique_ptr<Station> signer(Degree degree, std::span<const SecretKey* const> keys,
                                                        KeyMode mode) = 0;
  // With no keys, they travel with the items.
  [[nodiscard]] virtual std::unique_ptr<Station> verifier(Degree degree,
                                                          std::span<const PublicKey* const> keys) = 0;
  // Its slots take a seed for each candidate, and give up to `count` pairs of keys.
  [[nodiscard]] virtual std::unique_ptr<Station> key_maker(Degree degree) = 0;
};

std::unique_ptr<Backend> make_cpu_backend();

// One item at a time with no vector code: the oracle that other lanes are checked against.
std::unique_ptr<Backend> make_scalar_backend();

// There is no GPU to try, as opposed to one that failed.
class NoGpu : public Error {
 public:
  using Error::Error;
};

// There is a driver, but CUDA cannot start with it. Unlike having none, that is worth a warning.
class UnusableDriver : public NoGpu {
 public:
  using NoGpu::NoGpu;
};

// Several devices as one. Their slots take turns, and tickets keep the items in order.
std::unique_ptr<Backend> join_backends(std::vector<std::unique_ptr<Backend>> members);

inline constexpr u32 kLargestBlock = 512;  // which leaves each thread 128 registers
using StageListener = std::function<void(std::string_view stage, double seconds)>;

// What `bench` varies.
struct GpuTuning {
  u32 block_threads = 0;  // a multiple of 32 up to kLargestBlock; 0 leaves it to the device's properties
  StageListener on_stage = {};
};

class BlockTooLarge : public Error {
 public:
  using Error::Error;
};

// Defined in kernels/.
std::unique_ptr<Backend> make_gpu_backend(int device, const GpuTuning& tuning = {});
// CUDA folds all streams into so many queues, unless the environment already says. Call it before CUDA
// starts, while there is one thread.
void ask_for_gpu_queues(u32 count);
bool built_with_cuda();

}  // namespace falcongpu
