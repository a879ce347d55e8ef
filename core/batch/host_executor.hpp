// An executor whose batches run on the thread that submits them: for the oracle, and the CPU back end.
#pragma once

#include <algorithm>
#include <functional>

#include "core/batch/backend.hpp"

namespace falcongpu::host {

// Works through batches, and owns the scratch for that.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual void run(const Batch& batch, u32 first, u32 end) = 0;
};

struct ExecutorSpec {
  u32 batch_size;
  u32 output_words;  // for each item
  std::function<std::unique_ptr<Worker>()> make_worker;
  SecretVector<falcon::Complex> key_table = {};  // Complex for its alignment
  KeyMode key_mode = KeyMode::tree;
};

std::unique_ptr<Executor> make_executor(ExecutorSpec spec);

inline SecretVector<falcon::Complex> make_key_table(std::size_t bytes) {
  return SecretVector<falcon::Complex>(bytes / sizeof(falcon::Complex));
}

}  // namespace falcongpu::host
