// The kernels of one operation and degree, as the host sees them.
#pragma once

#include "core/base/hash.hpp"
#include "core/batch/batch.hpp"
#include "core/keys/degree.hpp"
#include "kernels/stage_timer.hpp"

namespace falcongpu::gpu {

inline constexpr u32 kWarp = 32;

// Where kernels go, and in blocks of what size.
struct Launcher {
  const Stream& stream;
  u32 block_threads;
  StageTimer* timer = nullptr;
};

class Program {
 public:
  virtual ~Program() = default;

  [[nodiscard]] virtual u32 output_words() const = 0;  // for each item
  [[nodiscard]] virtual Contents contents() const = 0;
  // How many threads of its longest kernel a multiprocessor of the current device holds; 0 if no block fits.
  [[nodiscard]] virtual u32 resident_threads(u32 block_threads) const = 0;
  // How many such loads keep the device busy while other batches are filled and copied.
  [[nodiscard]] virtual u32 loads_under_way() const { return 2; }
  // `lanes` is a multiple of kWarp.
  [[nodiscard]] virtual std::size_t scratch_bytes(u32 lanes) const = 0;
  virtual void launch(const Batch& batch, u8* scratch, u32 lanes, const Launcher& launcher) const = 0;
};

std::unique_ptr<Program> make_sign_program(Degree degree, KeyMode mode);
std::unique_ptr<Program> make_verify_program(Degree degree, bool keys_travel);
std::unique_ptr<Program> make_keygen_program(Degree degree);
std::unique_ptr<Program> make_leaf_program(HashKind hash);

// Expands `count` raw keys, in device memory, into a table. Throws if one is unsound.
void build_signing_table(Degree degree, KeyMode mode, const u8* raw_keys, u32 count, u8* table,
                         const Stream& stream);

}  // namespace falcongpu::gpu
