#include "core/entries/content_reader.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{256} << 10;
constexpr u64 kLongRead = u64{16} << 20;

// Lends the bar a part of one item while a large file is read.
class PartialProgress {
 public:
  PartialProgress(Progress& progress, u64 size) : progress_(progress), size_(size) {}
  PartialProgress(const PartialProgress&) = delete;
  PartialProgress& operator=(const PartialProgress&) = delete;
  ~PartialProgress() { show(0); }

  void read(u64 bytes) {
    done_ += bytes;
    if (size_ >= kLongRead) show(static_cast<i64>(done_ / (size_ / Progress::kSteps + 1)));
  }

 private:
  void show(i64 steps) {
    if (steps != shown_) progress_.advance_within_item(steps - std::exchange(shown_, steps));
  }

  Progress& progress_;
  u64 size_;
  u64 done_ = 0;
  i64 shown_ = 0;
};

}  // namespace

HashSet with_listed_hashes(HashSet hashes, const Entry& entry) {
  if (entry.has_listed_digest()) hashes.add(entry.listed->digest->kind);
  if (entry.listed && entry.listed->other_digest) hashes.add(entry.listed->other_digest->kind);
  return hashes;
}

ContentReader::ContentReader(Progress& progress, std::function<void()> before_long_read)
    : progress_(progress),
      before_long_read_(std::move(before_long_read)),
      hashers_{Hasher(HashKind::sha256), Hasher(HashKind::sha512)},
      buffer_(kBufferBytes) {}

Content ContentReader::read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also) {
  return read(entry, hashes, also, Sizes::any).value();
}

std::optional<Content> ContentReader::read_if_small(const Entry& entry, HashKind hash) {
  return read(entry, HashSet(hash), {}, Sizes::small);
}

std::optional<Content> ContentReader::read(const Entry& entry, HashSet hashes,
                                           const std::function<void(ByteView)>& also, Sizes sizes) {
  if (entry.origin == Origin::walked_link) return Content::of_bytes(read_link(entry.path), Kind::link);
  hashes = with_listed_hashes(hashes, entry);
  const auto for_each_hasher = [&](auto action) {
    for (const HashKind kind : kHashKinds) {
      if (hashes.has(kind)) action(hashers_.at(static_cast<std::size_t>(kind)));
    }
  };

  const InputFile input(entry.path, entry.origin == Origin::walked_file ? Links::refuse : Links::follow,
                        &opener_);
  if (input.size() >= kLongRead && sizes == Sizes::small) return std::nullopt;
  if (input.size() >= kLongRead) before_long_read_();
  PartialProgress partial(progress_, input.size());
  for_each_hasher([](Hasher& hasher) { hasher.restart(); });
  std::string start;
  input.stream(buffer_, [&](std::string_view piece) {
    for_each_hasher([piece](Hasher& hasher) { hasher.update(bytes_of(piece)); });
    if (also) {
      start += piece.substr(0, kReservedPrefix.size() - start.size());
      also(bytes_of(piece));
    }
    partial.read(piece.size());
  });
  Content content{.size = input.size(), .has_reserved_prefix = start == kReservedPrefix};
  for_each_hasher([&content](Hasher& hasher) { content.set(hasher.finish()); });
  return content;
}

}  // namespace falcongpu
