// The kernels of one operation and degree, as the host sees them.
#pragma once

#include "core/keys/degree.hpp"
#include "core/pipeline/batch.hpp"
#include "kernels/resources.hpp"

namespace falcongpu::gpu {

inline constexpr u32 kWarp = 32;

class Program {
 public:
  virtual ~Program() = default;

  [[nodiscard]] virtual u32 output_words() const = 0;  // for each item
  [[nodiscard]] virtual Contents contents() const = 0;
  // How many items keep one multiprocessor busy while other batches are filled and copied.
  [[nodiscard]] virtual u32 items_per_multiprocessor() const = 0;
  // `lanes` is a multiple of kWarp.
  [[nodiscard]] virtual std::size_t scratch_bytes(u32 lanes) const = 0;
  virtual void launch(const Batch& batch, u8* scratch, u32 lanes, const Stream& stream) const = 0;
};

std::unique_ptr<Program> make_sign_program(Degree degree, KeyMode mode);
std::unique_ptr<Program> make_verify_program(Degree degree, bool keys_travel);
std::unique_ptr<Program> make_keygen_program(Degree degree);

// Expands `count` raw keys, in device memory, into a table. Throws if one is unsound.
void build_signing_table(Degree degree, KeyMode mode, const u8* raw_keys, u32 count, u8* table,
                         const Stream& stream);

}  // namespace falcongpu::gpu
