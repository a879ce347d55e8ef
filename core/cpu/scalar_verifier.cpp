#include "core/batch/verify_stages.hpp"
#include "core/cpu/workers.hpp"

namespace falcongpu::cpu {
namespace {

template <int LogN>
class ScalarVerifier final : public Worker {
 public:
  void run(const Batch& batch, u32 first, u32 end) override {
    for (u32 index = first; index < end; ++index) {
      const VerifyStages<LogN, u16*> stages(batch, index, {residues_.data(), own_key_.data()});
      if (batch.items[index].key == kKeyInPayload) stages.prepare_key();
      stages.hash();
      stages.check();
    }
  }

 private:
  std::array<u16, 2 * falcon::Params<LogN>::kN> residues_{};
  std::array<u16, falcon::Params<LogN>::kN> own_key_{};
};

}  // namespace

std::unique_ptr<Worker> make_scalar_verifier(Degree degree) {
  return with_degree(
      degree, []<int LogN>() -> std::unique_ptr<Worker> { return std::make_unique<ScalarVerifier<LogN>>(); });
}

}  // namespace falcongpu::cpu
