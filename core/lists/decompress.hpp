// A list's text, which may be compressed with gzip, xz, lzma, bzip2 or zstd.
#pragma once

#include <functional>

#include "core/lists/builder.hpp"

namespace falcongpu::manifest {

inline constexpr std::size_t kPieceOfList = 1 << 20;

// Gives the text a piece at a time, until `take` returns false. All but the last have the full size.
using TakePiece = std::function<bool(std::string_view)>;
void for_each_piece(std::string_view content, const Builder& builder, const TakePiece& take);

// Nothing if the content is not compressed.
std::optional<std::string> decompress(std::string_view content, const Builder& builder);

}  // namespace falcongpu::manifest
