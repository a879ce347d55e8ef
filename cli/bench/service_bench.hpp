// A real `falcongpu serve`, under many clients that flood it and one that asks for a signature at a time.
#pragma once

#include "cli/bench/throughput.hpp"

namespace falcongpu {

struct ServiceCase {
  Degree degree;
  EngineOptions engine;
  std::string backend;  // as --backend takes it
  bool has_log;
  double seconds;
};

// In milliseconds.
struct Latency {
  double median;
  double percentile_99;
};

struct ServiceResult {
  ServiceCase settings;
  unsigned clients;
  Typical per_second;
  Latency alone;       // of a single request, with nothing else to do
  Latency under_load;  // of the same, during the flood
  Latency in_flood;    // of the flood's own requests
};

// As with run_files_bench, call this before CUDA starts in this process.
ServiceResult run_service_bench(const ServiceCase& service_case);

}  // namespace falcongpu
