// The ways of computing a tree hash agree. tests/cli/test_tree_hash.py holds them to fsverity's.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/entries/content_reader.hpp"
#include "tests/unit/support.hpp"

namespace falcongpu::test {
namespace {

constexpr std::array kTrees = {HashKind::fsverity_sha256, HashKind::fsverity_sha512};

Digest tree_of(HashKind kind, ByteView bytes) {
  return Content::of_bytes(text_of(bytes), HashSet(kind)).digest(kind).value();
}

}  // namespace

TEST_CASE("a tree's digest does not depend on how the bytes arrive") {
  SeededRandom random(14);
  for (const HashKind kind : kTrees) {
    MerkleTree tree(kind);
    for (int trial = 0; trial < 20; ++trial) {
      const Bytes bytes = random.bytes(random.below(trial % 2 == 0 ? 10'000 : 600'000));
      tree.restart();
      for (ByteView rest = bytes; !rest.empty();) {
        const std::size_t size = std::min<std::size_t>(random.below(9000), rest.size());
        tree.update(rest.first(size));
        rest = rest.subspan(size);
      }
      CHECK(tree.finish() == tree_of(kind, bytes));
    }
  }
}

TEST_SUITE("backend") {
  TEST_CASE("leaves are OpenSSL's, in slots that held longer pieces before") {
    SeededRandom random(15);
    for (const HashKind kind : kTrees) {
      LeafHasher hasher(backend(), kind, 1);
      const std::unique_ptr<LeafQueue> queue = LeafQueue::try_open(hasher);
      REQUIRE(queue);
      Hasher plain(plain_of(kind));
      Bytes expected;
      Bytes received;
      for (const std::size_t size :
           {kTreePiece, kTreePiece - 1, 33 * kTreeBlock, kTreeBlock + 1, std::size_t{1}}) {
        const Bytes piece = random.bytes(size);
        hash_blocks(plain, piece, expected);
        queue->add(
            size, [&piece](std::span<u8> into) { std::ranges::copy(piece, into.begin()); },
            [&received](ByteView leaves) { received.insert(received.end(), leaves.begin(), leaves.end()); });
      }
      queue->flush();
      CHECK(received == expected);
    }
  }

  TEST_CASE(
      "threads and a back end that joins late share files of both kinds, and one that is gone fails alone") {
    const Bytes bytes = SeededRandom(16).bytes(kLargeFile + 4097);
    const std::string path = std::filesystem::temp_directory_path() / concat("falcongpu-tree-", getpid());
    std::ofstream(path, std::ios::binary) << text_of(bytes);
    const Entry file(path, 1, Origin::operand);
    const Entry gone(path + "-gone", 1, Origin::operand);
    std::vector<SharedTree> trees = {
        {file, kTrees[0]}, {gone, kTrees[0]}, {file, kTrees[1]}, {file, kTrees[0]}};
    LeafHasher narrow(backend(), kTrees[0], 3);
    LeafHasher wide(backend(), kTrees[1], 3);
    Progress progress;
    Warnings warnings;
    std::atomic<int> asked{0};
    hash_together(trees, {3, progress, warnings}, [&](HashKind kind) {
      return ++asked < 4 ? nullptr : kind == kTrees[0] ? &narrow : &wide;
    });
    std::filesystem::remove(path);
    for (const SharedTree& tree : trees) {
      REQUIRE(tree.content.has_value() == (&tree.entry == &file));
      CHECK((tree.failure == nullptr) == tree.content.has_value());
      if (tree.content) CHECK(tree.content->digest(tree.hash) == tree_of(tree.hash, bytes));
    }
    CHECK(progress.bytes_done() == 3 * bytes.size());
  }
}

}  // namespace falcongpu::test
