// Times the steps queued on a stream, for `bench`. With no one to tell, it does nothing.
#pragma once

#include <vector>

#include "kernels/gpu_backend.hpp"
#include "kernels/resources.hpp"

namespace falcongpu::gpu {

class StageTimer {
 public:
  StageTimer(const Stream& stream, StageListener listener)
      : stream_(stream), listener_(std::move(listener)) {}

  // Names the work queued since the last call. The first call only starts the clock.
  void end_of(const char* stage) {
    if (!listener_) return;
    marks_.emplace_back(stage, make_event(cudaEventDefault));
    check(cudaEventRecord(marks_.back().second.get(), stream_.get()), "timing a batch");
  }

  // Once the stream is idle.
  void report() {
    for (std::size_t i = 1; i < marks_.size(); ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks_[i - 1].second.get(), marks_[i].second.get()),
            "timing a batch");
      listener_(marks_[i].first, milliseconds / 1000.0);
    }
    marks_.clear();
  }

 private:
  const Stream& stream_;
  StageListener listener_;
  std::vector<std::pair<const char*, Event>> marks_;
};

}  // namespace falcongpu::gpu
