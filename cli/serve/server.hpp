// The event loop: connections, their limits, and signals.
#pragma once

#include "cli/options.hpp"
#include "core/service/service.hpp"

namespace falcongpu::cli {

// From now on only the loop sees them, so none can end the process before its keys are wiped. Call this while
// there is one thread.
void hold_signals_for_server();

// Returns after SIGTERM or SIGINT, once what was accepted has been answered. A fault ends it in the same way,
// and is then thrown.
void serve_until_stopped(Service& service, const ServeOptions& options,
                         const std::function<void(const std::string& socket)>& on_ready);

}  // namespace falcongpu::cli
