// Whole `sign` commands on one large cached file, beside the floor of only reading it.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

struct BytesCase {
  Degree degree;
  u64 bytes;
  EngineOptions engine;
  std::vector<std::string> backends;  // as --backend takes them
  std::vector<HashKind> hashes;
  double seconds;  // rounds end early once a command has had this long
};

struct BytesResult {
  HashKind hash;
  u64 bytes;
  std::string backend;
  unsigned threads;
  Typical seconds;
  double floor_seconds;

  [[nodiscard]] double gigabytes_a_second() const {
    return static_cast<double>(bytes) / 1e9 / seconds.median;
  }
  [[nodiscard]] double floor_gigabytes_a_second() const {
    return static_cast<double>(bytes) / 1e9 / floor_seconds;
  }
};

// As with run_files_bench, call this before CUDA starts in this process.
void run_bytes_bench(const BytesCase& bytes_case, const std::function<void(const BytesResult&)>& take);

}  // namespace falcongpu
