// Stopping cleanly on Ctrl-C, SIGTERM and SIGHUP.
#pragma once

namespace falcongpu::cli {

// Before any thread starts.
void handle_signals();

}  // namespace falcongpu::cli
