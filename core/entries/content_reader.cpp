#include "core/entries/content_reader.hpp"

#include "core/files/prefetcher.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kReadBytes = std::size_t{256} << 10;
constexpr std::size_t kStartBytes = 64;  // enough to tell what a file is

}  // namespace

HashSet with_listed_hashes(HashSet hashes, const Entry& entry) {
  if (entry.has_listed_digest()) hashes.add(entry.listed->digest->kind);
  if (entry.listed && entry.listed->other_digest) hashes.add(entry.listed->other_digest->kind);
  return hashes;
}

ContentReader::ContentReader(Context context, std::function<void()> before_long_read)
    : context_(std::move(context)), before_long_read_(std::move(before_long_read)), buffer_(kReadBytes) {}

Content ContentReader::read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also) {
  if (entry.origin == Origin::walked_link) return Content::of_link(read_link(entry.path));
  hashes = with_listed_hashes(hashes, entry);
  try {
    return read_open(entry, entry.open(&opener_), hashes, also);
  } catch (const FileError& error) {
    // A backup's new hard link should not fail the run. But `also` cannot take the bytes twice.
    if (error.code() != Code::relinked_while_read || also) throw;
  }
  return read_open(entry, entry.open(&opener_), hashes, {});
}

std::optional<Content> ContentReader::read_if_small(const Entry& entry, HashKind hash, LaneHasher* lanes,
                                                    u64 ticket) {
  if (entry.origin == Origin::walked_link) return read(entry, HashSet(hash));
  const HashSet hashes = with_listed_hashes(HashSet(hash), entry);
  const InputFile input = entry.open(&opener_);
  if (input.size() >= kLargeFile) return std::nullopt;
  if (lanes == nullptr || hashes != HashSet(HashKind::sha256) || input.size() > LaneHasher::kLongest)
    return read_open(entry, input, hashes, {});
  const auto size = static_cast<std::size_t>(input.size());
  bool in_one_piece = true;  // or each has overwritten the last, and the file is left to its turn
  input.stream(lanes->room_for(size), [&](ByteView piece) { in_one_piece &= piece.size() == size; });
  if (in_one_piece) {
    lanes->add(size, ticket);
    count(size);
  }
  return std::nullopt;
}

void ContentReader::count(std::size_t bytes) {
  untold_bytes_ += bytes;
  if (untold_bytes_ >= kReadBytes) context_.progress.advance_bytes(std::exchange(untold_bytes_, 0));
}

Content ContentReader::read_open(const Entry& entry, const InputFile& input, HashSet hashes,
                                 const std::function<void(ByteView)>& also) {
  const bool is_large = input.size() >= kLargeFile;
  if (is_large) before_long_read_();
  if (is_large && hashes.lone_tree() && !also) return read_together(entry, *hashes.lone_tree());

  hasher_.restart(hashes);
  std::string start;
  const auto consume = [&](ByteView piece) {
    hasher_.update(piece);
    if (also) {
      start += text_of(piece).substr(0, kStartBytes - start.size());
      also(piece);
    }
    count(piece.size());
  };
  is_large ? stream_large(input, std::ref(consume)) : input.stream(buffer_, std::ref(consume));
  Content content = hasher_.finish();
  content.has_reserved_prefix = start.starts_with(kReservedPrefix);
  if (also) content.hex_text = hex_text_in(start);
  return content;
}

Content ContentReader::read_together(const Entry& entry, HashKind tree) const {
  SharedTree shared = {entry, tree};
  hash_together({&shared, 1}, context_);
  if (shared.failure) std::rethrow_exception(shared.failure);
  return shared.content.value();
}

// Once one of the job's threads has nothing to do, another takes its place and does the reading. A file that
// is more than a thread's share will be the last to finish, so it gets one from the start.
void ContentReader::stream_large(const InputFile& input, const std::function<void(ByteView)>& consume) {
  u64 offset = 0;
  const auto read_alone = [&] {
    const std::span<u8> part = std::span(buffer_).first(std::min<u64>(buffer_.size(), input.size() - offset));
    input.fill(part, offset);
    return ByteView(part);
  };
  const bool will_be_last = context_.threads > 1 && input.size() > context_.crew->share_of_bytes;
  std::optional<Crew::Seat> seat;
  std::optional<Prefetcher> prefetcher;
  while (offset < input.size()) {
    checkpoint();
    if (!seat && (will_be_last || std::max(context_.crew->busy.load(), 1U) < context_.threads)) {
      seat.emplace(*context_.crew);
      prefetcher.emplace(input, offset);
    }
    const ByteView part = prefetcher && prefetcher->is_running() ? prefetcher->next() : read_alone();
    consume(part);
    offset += part.size();
  }
  input.require_unchanged();
}

}  // namespace falcongpu
