// Stopping cleanly on Ctrl-C, SIGTERM and SIGHUP.
#pragma once

#include "core/base/threads.hpp"

namespace falcongpu::cli {

// What those signals stop.
const StopSource& interrupts();

// Before any thread starts.
void handle_signals();

}  // namespace falcongpu::cli
