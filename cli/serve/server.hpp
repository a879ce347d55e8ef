// The event loop: connections, their limits, and signals.
#pragma once

#include "cli/options.hpp"
#include "core/service/service.hpp"

namespace falcongpu::cli {

// Returns after SIGTERM or SIGINT, once what was accepted has been answered. A fault ends it in the same way,
// and is then thrown.
void serve_until_stopped(Service& service, const ServeOptions& options,
                         const std::function<void(const std::string& socket)>& on_ready);

}  // namespace falcongpu::cli
