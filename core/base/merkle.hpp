// fs-verity's file digest, with blocks of 4 KiB and no salt. See falcongpu(5).
#pragma once

#include "core/base/hash.hpp"

namespace falcongpu {

inline constexpr std::size_t kTreeBlock = 4096;
// A piece is a whole number of subtrees of two levels, so a thread can hash it without its neighbours.
inline constexpr std::size_t kTreePiece = std::size_t{2} << 20;

// Appends the digest of each block, filling up the last with zeros. That takes any level to the next.
void hash_blocks(Hasher& hasher, ByteView level, Bytes& digests);

// Takes a file in order, either all as bytes or all as pieces. It keeps one block for each level.
class MerkleTree {
 public:
  explicit MerkleTree(HashKind kind) : kind_(kind), hasher_(plain_of(kind)) {}

  void update(ByteView bytes);
  // `nodes` are a piece of `size` bytes after hash_blocks twice. The file must have several pieces.
  void add_piece(ByteView nodes, std::size_t size);
  // Another digest needs restart().
  Digest finish();
  void restart();

 private:
  struct Level {
    Bytes unhashed;
    u64 blocks_hashed = 0;
  };

  void add(std::size_t height, ByteView bytes);
  void hash_block(std::size_t height, ByteView block);

  HashKind kind_;
  Hasher hasher_;
  u64 size_ = 0;
  std::array<Level, 11> levels_;  // the file's own bytes first; enough for 2^64 of them
};

}  // namespace falcongpu
