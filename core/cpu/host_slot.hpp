// What the CPU's stations share. A batch runs on the thread that submits it.
#pragma once

#include <algorithm>
#include <functional>

#include "core/pipeline/backend.hpp"

namespace falcongpu::cpu {

// Works through batches, and owns the scratch for that.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual void run(const Batch& batch, u32 first, u32 end) = 0;
};

struct StationSpec {
  u32 batch_size;
  u32 output_words;  // for each item
  std::function<std::unique_ptr<Worker>()> make_worker;
  SecretVector<falcon::Complex> key_table = {};  // Complex for its alignment
  KeyMode key_mode = KeyMode::tree;
};

std::unique_ptr<Station> make_station(StationSpec spec);

inline SecretVector<falcon::Complex> make_key_table(std::size_t bytes) {
  return SecretVector<falcon::Complex>(bytes / sizeof(falcon::Complex));
}

}  // namespace falcongpu::cpu
