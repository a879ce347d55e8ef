// The serials that a verifier has accepted, kept between its runs.
#pragma once

#include "core/formats/trust_files.hpp"

namespace falcongpu {

// None if there is no such file yet. Anything else that keeps it from being read is an Error.
Serials read_serial_file(const std::string& path);

// No serial ever goes down, whatever other verifiers record meanwhile.
void record_serials(const std::string& path, const Serials& accepted);

std::set<Fingerprint> read_revoked(const std::string& path);

}  // namespace falcongpu
