// Reading the files that lie beside a signed file.
#pragma once

#include "core/files/input.hpp"
#include "core/formats/sidecar.hpp"

namespace falcongpu {

// Nothing if there is no such file. Throws a FileError if it cannot be read.
std::optional<Sidecar> read_sidecar(const std::string& path, KnownType seen = KnownType::unknown,
                                    Opener* opener = nullptr);

// What the user gave in place of the signature beside a file. It may be a pipe, so it is read once.
struct GivenSignature {
  explicit GivenSignature(const std::string& path);

  std::string name;
  std::string bytes;
};

// Whether it is a regular file, not a link, and all of it parses as the signature that its ending suggests.
bool parses_as_signature(const std::string& path);
// Whether all of the file parses and ends in a seal, however large it is.
bool parses_as_bundle(const std::string& path);

// Nothing if there is no such file. It reads one byte more than any signature has, at most.
std::optional<Bytes> read_raw_signature(const std::string& path, KnownType seen = KnownType::unknown);

}  // namespace falcongpu
