// The GPU back end. Each slot has a stream of its own, so one batch's copies overlap others' kernels.
#include <algorithm>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/pipeline/backend.hpp"
#include "kernels/programs.hpp"

namespace falcongpu {
namespace {

using namespace gpu;

std::size_t free_memory(int device) {
  use_device(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

SlotMemory carve_arrays(Carver& carver, SlotShape shape, const Program& program) {
  const auto take = [&carver]<class T>(std::span<T>& array, std::size_t count) {
    T* const first = carver.take<T>(count);
    if (first != nullptr) array = {first, count};
  };
  SlotMemory memory;
  memory.destination = Destination::device;
  take(memory.items, shape.items);
  take(memory.payload, shape.payload_words);
  take(memory.results, shape.items);
  take(memory.output, std::size_t{shape.items} * program.output_words());
  return memory;
}

std::size_t array_bytes(SlotShape shape, const Program& program) {
  Carver carver;
  carve_arrays(carver, shape, program);
  return carver.used();
}

// What a station's slots share.
struct Workplace {
  int device;
  std::unique_ptr<Program> program;
  const u8* keys;
  KeyMode key_mode;
  u32 block_threads;
  StageListener on_stage;
};

struct Occupancy {
  u32 block_threads;
  u32 resident_threads;
};

// With the wanted block size or, for 0, the one that keeps most threads resident. Among equals, 256 measured
// best.
Occupancy occupancy_of(const Program& program, u32 wanted) {
  const auto with = [&program](u32 block) { return Occupancy{block, program.resident_threads(block)}; };
  if (wanted != 0) return with(wanted);
  const std::array choices = {with(256), with(128), with(64), with(kWarp)};
  return *std::ranges::max_element(choices, {}, &Occupancy::resident_threads);
}

class GpuSlot final : public Slot {
 public:
  GpuSlot(const Workplace& place, SlotShape shape)
      : place_(place),
        lanes_((shape.items + kWarp - 1) / kWarp * kWarp),
        stream_(place.device),
        timer_(stream_, place.on_stage),
        pinned_(Side::pinned_host, array_bytes(shape, *place.program), place.program->contents(), stream_),
        device_(Side::device, array_bytes(shape, *place.program) + place.program->scratch_bytes(lanes_),
                place.program->contents(), stream_) {
    Carver host(pinned_.data());
    on_host_ = carve_arrays(host, shape, *place.program);
    Carver device(device_.data());
    on_device_ = carve_arrays(device, shape, *place.program);
    scratch_ = device_.data() + device.used();
  }

  SlotMemory memory() override { return on_host_; }

  void submit(const Order& order) override {
    use_device(place_.device);
    const std::size_t count = order.count;
    std::fill_n(on_host_.results.begin(), count, Result{});
    timer_.end_of("idle");
    stream_.clear(on_device_.results.data(), count * sizeof(Result));
    const std::size_t payload_bytes = order.payload_words * sizeof(u64);
    if (2 * count > on_host_.items.size()) {  // one copy, with the gap between them, costs less than two
      const auto to_payload = reinterpret_cast<u8*>(on_host_.payload.data()) - pinned_.data();
      stream_.copy(device_.data(), pinned_.data(), static_cast<std::size_t>(to_payload) + payload_bytes);
    } else {
      stream_.copy(on_device_.items.data(), on_host_.items.data(), count * sizeof(Item));
      stream_.copy(on_device_.payload.data(), on_host_.payload.data(), payload_bytes);
    }
    timer_.end_of("copy in");
    place_.program->launch(
        {order, on_device_.items.data(), on_device_.payload.data(), on_device_.results.data(),
         on_device_.output.data(), place_.keys, place_.key_mode},
        scratch_, lanes_, {stream_, place_.block_threads, &timer_});
    stream_.copy(on_host_.output.data(), on_device_.output.data(),
                 count * place_.program->output_words() * sizeof(u64));
    stream_.copy(on_host_.results.data(), on_device_.results.data(), count * sizeof(Result));
    timer_.end_of("copy out");
    stream_.mark();
  }

  void collect() override {
    stream_.wait_for_mark();
    timer_.report();
  }

 private:
  const Workplace& place_;
  u32 lanes_;
  Stream stream_;
  StageTimer timer_;
  Memory pinned_;
  Memory device_;
  SlotMemory on_host_;
  SlotMemory on_device_;
  u8* scratch_ = nullptr;
};

class GpuStation final : public Station {
 public:
  GpuStation(Workplace place, u32 multiprocessors, std::size_t table_bytes)
      : stream_(place.device),
        table_(Side::device, table_bytes, place.program->contents(), stream_),
        place_(std::move(place)) {
    place_.keys = table_.data();
    const Occupancy occupancy = occupancy_of(*place_.program, place_.block_threads);
    place_.block_threads = occupancy.block_threads;
    full_load_ = multiprocessors * occupancy.resident_threads;
    if (full_load_ == 0)
      throw BlockTooLarge(concat("blocks of ", place_.block_threads, " threads do not fit this GPU"));
  }

  [[nodiscard]] u8* table() const { return table_.data(); }
  [[nodiscard]] const Stream& stream() const { return stream_; }

  // fill(host memory) makes the bytes that arrive at `to`.
  template <class Fill>
  void upload(u8* to, std::size_t bytes, Fill fill) const {
    const Memory staging(Side::pinned_host, bytes, place_.program->contents(), stream_);
    fill(staging.data());
    stream_.copy(to, staging.data(), bytes);
    stream_.finish();
  }

  [[nodiscard]] u32 batch_size(u32 slots, u32 wanted) const override {
    constexpr u32 kLargest = 1 << 20;
    constexpr std::size_t kArraysPerItem = 8192;  // more than any item's payload and output usually take
    const Program& program = *place_.program;
    const u32 granule = std::max(place_.block_threads, 128U);
    if (wanted == 0)
      wanted = (full_load_ * program.loads_under_way() / slots + granule - 1) / granule * granule;
    // A quarter, since a job may sign and verify in both degrees.
    const std::size_t affordable =
        free_memory(place_.device) / 4 / slots / (program.scratch_bytes(kWarp) / kWarp + kArraysPerItem);
    return static_cast<u32>(
        std::min<std::size_t>({std::max(wanted, 1U), kLargest, std::max<std::size_t>(affordable, kWarp)}));
  }

  std::unique_ptr<Slot> open_slot(SlotShape shape) override {
    return std::make_unique<GpuSlot>(place_, shape);
  }

 private:
  Stream stream_;
  Memory table_;
  Workplace place_;
  u32 full_load_ = 0;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(int device, GpuTuning tuning) : device_(device), tuning_(std::move(tuning)) {
    use_device(device);
    check(cudaGetDeviceProperties(&properties_, device), "reading the device's properties");
  }

  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  [[nodiscard]] std::string hardware() const override { return properties_.name; }
  [[nodiscard]] u32 slots_per_thread(unsigned /*threads*/) const override { return 2; }
  [[nodiscard]] std::size_t memory_for_keys() const override { return free_memory(device_) / 2; }

  std::unique_ptr<Station> signer(Degree degree, std::span<const SecretKey* const> keys,
                                  KeyMode mode) override {
    const std::size_t entry_bytes =
        with_degree(degree, [mode]<int LogN>() { return falcon::key_bytes<LogN>(mode); });
    auto station = make_station(make_sign_program(degree, mode), keys.size() * entry_bytes, mode);
    if (keys.empty()) return station;
    const std::size_t raw_bytes = keys.size() * keys.front()->raw_form().size();
    const Memory raw(Side::device, raw_bytes, Contents::secret, station->stream());
    station->upload(raw.data(), raw_bytes, [keys](u8* to) {
      for (const SecretKey* key : keys) to = std::ranges::copy(key->raw_form(), to).out;
    });
    build_signing_table(degree, mode, raw.data(), static_cast<u32>(keys.size()), station->table(),
                        station->stream());
    return station;
  }

  std::unique_ptr<Station> verifier(Degree degree, std::span<const PublicKey* const> keys) override {
    const std::size_t bytes = keys.empty() ? 0 : keys.size() * keys.front()->multiplier().size_bytes();
    auto station = make_station(make_verify_program(degree, keys.empty()), bytes);
    if (!keys.empty())
      station->upload(station->table(), bytes, [keys](u8* to) { copy_multipliers(keys, to); });
    return station;
  }

  std::unique_ptr<Station> key_maker(Degree degree) override {
    return make_station(make_keygen_program(degree), 0);
  }

 private:
  [[nodiscard]] std::unique_ptr<GpuStation> make_station(std::unique_ptr<Program> program,
                                                         std::size_t table_bytes,
                                                         KeyMode mode = KeyMode::tree) const {
    return std::make_unique<GpuStation>(
        Workplace{device_, std::move(program), nullptr, mode, tuning_.block_threads, tuning_.on_stage},
        properties_.multiProcessorCount, table_bytes);
  }

  int device_;
  GpuTuning tuning_;
  cudaDeviceProp properties_{};
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(int device, const GpuTuning& tuning) {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess) {
    const char* const cause = status == cudaErrorInsufficientDriver
                                  ? "the NVIDIA driver is missing, or older than this build needs"
                                  : cudaGetErrorString(status);
    throw NoGpu(concat("no GPU is usable: ", cause), "check the card with nvidia-smi, or use --backend cpu");
  }
  if (device >= devices) {
    throw Error(concat("there is no GPU ", device), concat("--device takes 0 to ", devices - 1, " here"));
  }
  return std::make_unique<GpuBackend>(device, tuning);
}

void ask_for_gpu_queues(u32 count) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(count).c_str(), 0);
}

bool built_with_cuda() { return true; }

}  // namespace falcongpu
