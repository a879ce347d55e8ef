#include "core/batch/host_executor.hpp"

namespace falcongpu::host {
namespace {

class HostSlot final : public Slot {
 public:
  HostSlot(const ExecutorSpec& spec, SlotShape shape)
      : spec_(spec),
        worker_(spec.make_worker()),
        items_(shape.items),
        payload_(shape.payload_words),
        results_(shape.items),
        output_(std::size_t{shape.items} * spec.output_words) {}

  SlotMemory memory() override { return {items_, payload_, results_, output_, stamps_}; }

  void submit(const BatchParams& params) override {
    const StackWipe wipe;
    std::fill_n(results_.begin(), params.count, Result{});
    *stamps_.results = 0;
    worker_->run({params, items_.data(), payload_.data(), results_.data(), output_.data(),
                  reinterpret_cast<const u8*>(spec_.key_table.data()), spec_.key_mode},
                 0, params.count);
    stamps_.echo();
  }

  void collect() override {}

 private:
  const ExecutorSpec& spec_;
  std::unique_ptr<Worker> worker_;
  std::vector<Item> items_;
  SecretVector<u64> payload_;
  std::vector<Result> results_;
  SecretVector<u64> output_;
  std::array<u64, 4> serials_{};
  Stamps stamps_ = {serials_.data(), &serials_[1], &serials_[2], &serials_[3]};
};

class HostExecutor final : public Executor {
 public:
  explicit HostExecutor(ExecutorSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] u32 batch_size(u32 /*slots*/, u32 wanted) const override {
    return wanted != 0 ? wanted : spec_.batch_size;
  }

  std::unique_ptr<Slot> open_slot(SlotShape shape) override {
    return std::make_unique<HostSlot>(spec_, shape);
  }

 private:
  ExecutorSpec spec_;
};

}  // namespace

std::unique_ptr<Executor> make_executor(ExecutorSpec spec) {
  return std::make_unique<HostExecutor>(std::move(spec));
}

}  // namespace falcongpu::host
