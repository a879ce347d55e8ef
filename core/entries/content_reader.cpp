#include "core/entries/content_reader.hpp"

#include "core/files/prefetcher.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kReadBytes = std::size_t{256} << 10;

}  // namespace

HashSet with_listed_hashes(HashSet hashes, const Entry& entry) {
  if (entry.has_listed_digest()) hashes.add(entry.listed->digest->kind);
  if (entry.listed && entry.listed->other_digest) hashes.add(entry.listed->other_digest->kind);
  return hashes;
}

ContentReader::ContentReader(Context context, std::function<void()> before_long_read)
    : context_(std::move(context)), before_long_read_(std::move(before_long_read)), buffer_(kReadBytes) {}

Content ContentReader::read(const Entry& entry, HashSet hashes, const std::function<void(ByteView)>& also) {
  try {
    return read(entry, hashes, also, Sizes::any).value();
  } catch (const FileError& error) {
    // A backup's new hard link should not fail the run. But `also` cannot take the bytes twice.
    if (error.code() != Code::relinked_while_read || also) throw;
  }
  return read(entry, hashes, {}, Sizes::any).value();
}

std::optional<Content> ContentReader::read_if_small(const Entry& entry, HashKind hash) {
  return read(entry, HashSet(hash), {}, Sizes::small);
}

std::optional<Content> ContentReader::read(const Entry& entry, HashSet hashes,
                                           const std::function<void(ByteView)>& also, Sizes sizes) {
  if (entry.origin == Origin::walked_link) return Content::of_link(read_link(entry.path));
  hashes = with_listed_hashes(hashes, entry);
  const InputFile input = entry.open(&opener_);
  const bool is_large = input.size() >= kLargeFile;
  if (is_large && sizes == Sizes::small) return std::nullopt;
  if (is_large) before_long_read_();
  if (is_large && hashes.lone_tree() && !also) return read_together(entry, *hashes.lone_tree());

  hasher_.restart(hashes);
  std::string start;
  const auto consume = [&](ByteView piece) {
    hasher_.update(piece);
    if (also) {
      start += text_of(piece).substr(0, kReservedPrefix.size() - start.size());
      also(piece);
    }
    untold_bytes_ += piece.size();
    if (untold_bytes_ >= kReadBytes) context_.progress.advance_bytes(std::exchange(untold_bytes_, 0));
  };
  is_large ? stream_large(input, std::ref(consume)) : input.stream(buffer_, std::ref(consume));
  Content content = hasher_.finish();
  content.has_reserved_prefix = start == kReservedPrefix;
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
