#include "core/cpu/cpu_backend.hpp"

#include <fstream>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/batch/leaf_stage.hpp"
#include "core/cpu/vector_unit.hpp"
#include "core/cpu/workers.hpp"

namespace falcongpu {
namespace {

using namespace cpu;
using namespace host;

template <class Word>
class LeafWorker final : public Worker {
 public:
  void run(const Batch& batch, u32 first, u32 end) override {
    for (u32 leaf = first; leaf < end; ++leaf) hash_leaf<Word>(batch, leaf);
  }
};

class CpuBackend final : public Backend {
 public:
  // Null for the scalar lane alone.
  explicit CpuBackend(const VectorUnit* unit) : unit_(unit) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }

  [[nodiscard]] std::string hardware() const override {
    return unit_ == nullptr ? model_name() : concat(model_name(), ", ", unit_->name);
  }

  static std::string model_name() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) return std::string(trimmed(line.substr(line.find(':') + 1)));
    }
    return "unknown";
  }

  [[nodiscard]] bool uses_descriptors() const override { return false; }
  [[nodiscard]] u32 slots_per_thread(unsigned /*threads*/) const override { return 1; }

  [[nodiscard]] std::size_t memory_for_keys() const override {
    return static_cast<std::size_t>(std::min<u64>(machine_limits().memory, SIZE_MAX) / 16);
  }

  std::unique_ptr<Executor> signer(Degree degree, std::span<const SecretKey* const> keys,
                                   KeyMode mode) override {
    return make_executor({mode == KeyMode::tree && unit_ != nullptr ? kBatch : kScalarBatch,
                          falcon::signature_words(sizes_of(degree).padded_signature),
                          [=, unit = unit_] {
                            return with_vectors(unit, &VectorUnit::signers, degree,
                                                make_scalar_signer(degree, mode));
                          },
                          build_signing_table(degree, keys, mode), mode});
  }

  std::unique_ptr<Executor> verifier(Degree degree, std::span<const PublicKey* const> keys) override {
    auto table = make_key_table(keys.empty() ? 0 : keys.size() * keys.front()->multiplier().size_bytes());
    copy_multipliers(keys, reinterpret_cast<u8*>(table.data()));
    return make_executor({kBatch / 2, 0,
                          [=, unit = unit_] {
                            return with_vectors(unit, &VectorUnit::verifiers, degree,
                                                make_scalar_verifier(degree));
                          },
                          std::move(table)});
  }

  std::unique_ptr<Executor> key_maker(Degree degree) override {
    constexpr u32 kKeysPerBatch = 64;  // so that most groups fill their lanes
    const u32 pair_words = with_degree(degree, []<int LogN>() { return kKeyPairWords<LogN>; });
    return make_executor(
        {kKeysPerBatch, pair_words, [=, unit = unit_] { return make_key_maker(degree, unit); }});
  }

  // Jobs use OpenSSL, which is faster. This one lets a machine without a GPU test what the GPU runs.
  std::unique_ptr<Executor> leaf_hasher(HashKind hash) override {
    if (hash == HashKind::sha256)
      return make_executor({kBatch, Sha2<u32>::kDigestWords, std::make_unique<LeafWorker<u32>>});
    return make_executor({kBatch, Sha2<u64>::kDigestWords, std::make_unique<LeafWorker<u64>>});
  }

 private:
  // Large enough that signing one item of each batch again costs little.
  static constexpr u32 kBatch = 512;
  static constexpr u32 kScalarBatch = 64;

  const VectorUnit* unit_;
};

}  // namespace

std::unique_ptr<Backend> cpu::make_vector_backend(const VectorUnit* unit) {
  return std::make_unique<CpuBackend>(unit);
}

std::unique_ptr<Backend> make_cpu_backend() {
  return make_vector_backend(usable_vector_units().empty() ? nullptr : usable_vector_units().back());
}

std::unique_ptr<Backend> make_scalar_backend() { return make_vector_backend(nullptr); }

}  // namespace falcongpu
