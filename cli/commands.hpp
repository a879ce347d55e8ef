// One function for each command, each in a file of its own. An Error that escapes means exit status 2.
#pragma once

#include "cli/options.hpp"

namespace falcongpu::cli {

Exit run(const KeygenOptions& options);
Exit run(const SignOptions& options);
Exit run(const VerifyOptions& options);
Exit run(const ServeOptions& options);
Exit run(const PublicKeyOptions& options);
Exit run(const KeyPasswordOptions& options);
Exit run(const InspectOptions& options);
void print_c_array(const InspectOptions& options);
Exit run(const BenchOptions& options);

}  // namespace falcongpu::cli
