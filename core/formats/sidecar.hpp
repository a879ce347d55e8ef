// The files that lie beside a signed file.
#pragma once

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

// Whether the start of a file is that of a sidecar or bundle, of any version and however damaged.
bool holds_lines(std::string_view start);

// That of a well-formed raw signature, compressed or padded; null for anything else.
const Algorithm* algorithm_of_signature(ByteView signature);
// Whether it is a raw signature, or was one before it was damaged.
bool looks_like_signature(ByteView bytes);

}  // namespace falcongpu
