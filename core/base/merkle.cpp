#include "core/base/merkle.hpp"

#include <algorithm>
#include <bit>

namespace falcongpu {
namespace {

// Linux's struct fsverity_descriptor, whose hash is the file's digest.
struct TreeDescriptor {
  u8 version = 1;
  u8 hash_algorithm = 0;
  u8 log_block_size = std::countr_zero(kTreeBlock);
  u8 salt_size = 0;
  u32 reserved = 0;
  u64 data_size = 0;
  std::array<u8, 64> root_hash{};
  std::array<u8, 32 + 144> salt_and_reserved{};
};
static_assert(sizeof(TreeDescriptor) == 256 && std::endian::native == std::endian::little);

Digest digest_of_block(Hasher& hasher, ByteView block) {
  static constexpr std::array<u8, kTreeBlock> kZeros{};
  hasher.restart();
  hasher.update(block);
  if (block.size() < kTreeBlock) hasher.update(ByteView(kZeros).subspan(block.size()));
  return hasher.finish();
}

}  // namespace

void hash_blocks(Hasher& hasher, ByteView level, Bytes& digests) {
  for (std::size_t at = 0; at < level.size(); at += kTreeBlock) {
    const Digest digest = digest_of_block(hasher, level.subspan(at, std::min(kTreeBlock, level.size() - at)));
    digests.insert(digests.end(), digest.bytes().begin(), digest.bytes().end());
  }
}

void MerkleTree::update(ByteView bytes) {
  size_ += bytes.size();
  add(0, bytes);
}

void MerkleTree::add_piece(ByteView nodes, std::size_t size) {
  size_ += size;
  add(2, nodes);
}

void MerkleTree::add(std::size_t height, ByteView bytes) {
  Bytes& unhashed = levels_.at(height).unhashed;
  while (!bytes.empty()) {
    const ByteView part = bytes.first(std::min(bytes.size(), kTreeBlock - unhashed.size()));
    bytes = bytes.subspan(part.size());
    if (part.size() == kTreeBlock) {
      hash_block(height, part);
    } else {
      unhashed.insert(unhashed.end(), part.begin(), part.end());
      if (unhashed.size() == kTreeBlock) hash_block(height, unhashed);
    }
  }
}

void MerkleTree::hash_block(std::size_t height, ByteView block) {
  const Digest digest = digest_of_block(hasher_, block);
  levels_.at(height).unhashed.clear();
  ++levels_.at(height).blocks_hashed;
  add(height + 1, digest.bytes());
}

Digest MerkleTree::finish() {
  TreeDescriptor descriptor = {.hash_algorithm = plain_of(kind_) == HashKind::sha256 ? u8{1} : u8{2},
                               .data_size = size_};
  for (std::size_t height = 0; size_ != 0; ++height) {  // an empty file's root stays zero
    const Level& level = levels_.at(height);
    if (!level.unhashed.empty()) hash_block(height, level.unhashed);
    if (level.blocks_hashed != 1) continue;
    std::ranges::copy(levels_.at(height + 1).unhashed, descriptor.root_hash.begin());
    break;
  }
  hasher_.restart();
  hasher_.update(object_bytes(descriptor));
  return {kind_, hasher_.finish().storage};
}

void MerkleTree::restart() {
  size_ = 0;
  for (Level& level : levels_) {
    level.unhashed.clear();
    level.blocks_hashed = 0;
  }
}

}  // namespace falcongpu
