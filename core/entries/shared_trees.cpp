#include "core/entries/shared_trees.hpp"

#include <map>

namespace falcongpu {
namespace {

// A file whose pieces are on their way. They come back in any order.
class OpenTree {
 public:
  explicit OpenTree(SharedTree& result) : result_(result), input_(result.entry.open()), tree_(result.hash) {
    if (input_.size() < kLargeFile) throw changed_while_read(input_.path());
  }

  [[nodiscard]] const InputFile& input() const { return input_; }
  [[nodiscard]] HashKind hash() const { return result_.hash; }
  [[nodiscard]] bool has_failed() const { return failed_; }
  [[nodiscard]] std::size_t size_of_piece(u64 offset) const {
    return static_cast<std::size_t>(std::min<u64>(kTreePiece, input_.size() - offset));
  }

  void take(u64 offset, Bytes nodes) try {
    const std::lock_guard lock(mutex_);
    early_.emplace(offset, std::move(nodes));
    for (; !early_.empty() && early_.begin()->first == taken_; early_.erase(early_.begin())) {
      tree_.add_piece(early_.begin()->second, size_of_piece(taken_));
      taken_ += size_of_piece(taken_);
    }
    if (taken_ != input_.size()) return;
    input_.require_unchanged();
    result_.content.emplace(Content{.size = input_.size()}).set(tree_.finish());
  } catch (const FileError&) {
    fail();
  }

  // In a catch block.
  void fail() {
    if (!failed_.exchange(true)) result_.failure = std::current_exception();
  }

 private:
  SharedTree& result_;
  InputFile input_;
  std::atomic<bool> failed_{false};
  std::mutex mutex_;
  MerkleTree tree_;
  u64 taken_ = 0;
  std::map<u64, Bytes> early_;
};

struct Piece {
  std::shared_ptr<OpenTree> file;
  u64 offset;
};

class PieceQueue {
 public:
  explicit PieceQueue(std::span<SharedTree> trees) : unopened_(trees) {}

  std::optional<Piece> take() {
    const std::lock_guard lock(mutex_);
    while (!next_.file || next_.file->has_failed() || next_.offset >= next_.file->input().size()) {
      if (unopened_.empty()) return std::nullopt;
      SharedTree& tree = unopened_.front();
      unopened_ = unopened_.subspan(1);
      try {
        next_ = {std::make_shared<OpenTree>(tree), 0};
      } catch (const FileError&) {
        tree.failure = std::current_exception();
      }
    }
    return Piece{next_.file, std::exchange(next_.offset, next_.offset + kTreePiece)};
  }

 private:
  std::mutex mutex_;
  std::span<SharedTree> unopened_;
  Piece next_{};
};

// One thread's share of the pieces of one kind of tree.
class PieceHasher {
 public:
  PieceHasher(HashKind hash, Progress& progress)
      : hash_(hash), hasher_(plain_of(hash)), progress_(progress) {}

  void hash(const Piece& piece, const FindLeafHasher& find_gpu) try {
    const InputFile& input = piece.file->input();
    const std::size_t size = piece.file->size_of_piece(piece.offset);
    input.will_need(piece.offset, size);
    if (LeafHasher* const found = gpu_ || !find_gpu ? nullptr : find_gpu(hash_))
      gpu_ = LeafQueue::try_open(*found);
    if (!gpu_) return conclude(piece, leaves_of(input, piece.offset, size));
    gpu_->add(
        size, [&](std::span<u8> into) { input.fill(into, piece.offset); },
        [this, piece](ByteView leaves) { conclude(piece, leaves); });
  } catch (const FileError&) {
    piece.file->fail();
  }

  void flush() {
    if (gpu_) gpu_->flush();
  }

 private:
  static constexpr std::size_t kStaysInCache = std::size_t{128} << 10;

  ByteView leaves_of(const InputFile& input, u64 offset, std::size_t size) {
    leaves_.clear();
    for (std::size_t at = 0; at < size; at += kStaysInCache) {
      buffer_.resize(std::min(kStaysInCache, size - at));
      input.fill(buffer_, offset + at);
      hash_blocks(hasher_, buffer_, leaves_);
    }
    return leaves_;
  }

  void conclude(const Piece& piece, ByteView leaves) {
    Bytes nodes;
    hash_blocks(hasher_, leaves, nodes);
    piece.file->take(piece.offset, std::move(nodes));
    if (piece.offset + kTreePiece >= piece.file->input().size()) progress_.advance();
    progress_.advance_bytes(piece.file->size_of_piece(piece.offset));
  }

  HashKind hash_;
  Hasher hasher_;
  Progress& progress_;
  Bytes buffer_;
  Bytes leaves_;
  std::unique_ptr<LeafQueue> gpu_;
};

}  // namespace

void hash_together(std::span<SharedTree> trees, const Context& context, const FindLeafHasher& find_gpu) {
  constexpr unsigned kMostThreads = 128;  // more would only add their buffers
  if (trees.empty()) return;
  const std::lock_guard lock(context.crew->all_hands);
  PieceQueue queue(trees);
  run_team(std::min(context.threads, kMostThreads), [&](unsigned /*thread*/) {
    std::map<HashKind, PieceHasher> hashers;
    while (const std::optional<Piece> piece = queue.take()) {
      checkpoint();
      const HashKind hash = piece->file->hash();
      // Batches of another kind would wait here, and the pieces after them pile up.
      for (auto& [kind, other] : hashers) {
        if (kind != hash) other.flush();
      }
      hashers.try_emplace(hash, hash, context.progress).first->second.hash(*piece, find_gpu);
    }
    for (auto& [kind, hasher] : hashers) hasher.flush();
  });
}

}  // namespace falcongpu
