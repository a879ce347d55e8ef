// Draws a job's progress on standard error for as long as it lives, if that is a terminal.
#pragma once

#include <thread>

#include "core/base/context.hpp"

namespace falcongpu::cli {

class ProgressBar {
 public:
  ProgressBar(const Progress& progress, bool wanted);

 private:
  std::jthread painter_;
};

}  // namespace falcongpu::cli
