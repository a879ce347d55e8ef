// The files that lie beside a signed file.
#pragma once

#include "core/files/input.hpp"
#include "core/formats/line.hpp"

namespace falcongpu {

inline constexpr std::string_view kSidecarEnding = ".fsig";
inline constexpr std::string_view kRawEnding = ".falcon";
inline constexpr std::size_t kLargestSidecar = 16 << 20;

// X, for X.fsig or X.falcon.
std::optional<std::string_view> without_signature_ending(std::string_view path);

struct Sidecar {
  struct Entry {
    Line line;
    std::size_t offset;  // in `text`
    std::size_t size;
  };

  std::vector<Entry> entries;  // those that parse
  std::string fault;           // the first thing wrong with it, with the place; empty if nothing is
  bool foreign = false;        // not a damaged sidecar but something else, which signing must not replace
  std::string text;

  [[nodiscard]] bool holds_seal() const;
  // As line_to_keep gives it.
  [[nodiscard]] std::string text_of(const Entry& entry) const;
};

Sidecar parse_sidecar(std::string text, std::string_view path);
// Nothing if there is no such file. Throws a FileError if it cannot be read.
std::optional<Sidecar> read_sidecar(const std::string& path, Sighting seen = Sighting::none,
                                    Opener* opener = nullptr);

// Whether it is a regular file, not a link, and all of it parses as the signature that its ending suggests.
bool parses_as_signature(const std::string& path);
// Whether all of the file parses and ends in a seal, however large it is.
bool parses_as_bundle(const std::string& path);

// The degree of a well-formed Falcon signature, compressed or padded.
std::optional<Degree> degree_of_signature(ByteView signature);
// Nothing if there is no such file. It reads one byte more than any signature has, at most.
std::optional<Bytes> read_raw_signature(const std::string& path, Sighting seen = Sighting::none);

}  // namespace falcongpu
