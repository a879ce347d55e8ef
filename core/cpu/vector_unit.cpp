#include "core/cpu/vector_unit.hpp"

#include <algorithm>

namespace falcongpu::cpu {
namespace {

class GroupingWorker final : public Worker {
 public:
  GroupingWorker(GroupRoutine routine, std::unique_ptr<Worker> scalar)
      : routine_(routine), scalar_(std::move(scalar)) {}

  void run(const Batch& batch, u32 first, u32 end) override {
    for (u32 count = 0; first < end; first += count) {
      count = 1;
      while (count < routine_.lanes && first + count < end && go_together(batch, first, first + count))
        ++count;
      if (count == 1) {
        scalar_->run(batch, first, first + 1);
        continue;
      }
      scratch_.resize(routine_.scratch_bytes / sizeof(CacheLine) + 1);
      routine_.run(batch, first, count, scratch_.data());
    }
  }

 private:
  [[nodiscard]] bool go_together(const Batch& batch, u32 one, u32 other) const {
    const u32 key = batch.items[one].key;
    const u32 other_key = batch.items[other].key;
    if (routine_.keys == LaneKeys::own) return (key == kKeyInPayload) == (other_key == kKeyInPayload);
    return key == other_key && key != kKeyInPayload && batch.key_mode == KeyMode::tree;
  }

  GroupRoutine routine_;
  std::unique_ptr<Worker> scalar_;
  SecretVector<CacheLine> scratch_;
};

}  // namespace

const std::vector<const VectorUnit*>& usable_vector_units() {
  static const std::vector<const VectorUnit*> units = [] {
    std::vector<const VectorUnit*> usable;
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
      return usable;
    usable.push_back(&kAvx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
      usable.push_back(&kAvx512);
    }
#endif
    return usable;
  }();
  return units;
}

Sha256Routine usable_sha256_lanes() {
#if defined(__x86_64__)
  if (std::ranges::count(usable_vector_units(), &kAvx512) != 0) return lanes::sha256_with_avx512;
#endif
  return nullptr;
}

std::unique_ptr<Worker> with_vectors(const VectorUnit* unit, PerDegree<GroupRoutine> VectorUnit::*routines,
                                     Degree degree, std::unique_ptr<Worker> scalar) {
  if (unit == nullptr) return scalar;
  return std::make_unique<GroupingWorker>((unit->*routines)[degree], std::move(scalar));
}

}  // namespace falcongpu::cpu
