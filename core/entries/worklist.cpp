#include "core/entries/worklist.hpp"

#include <sys/mman.h>

#include <cstring>

namespace falcongpu {
namespace {

constexpr std::size_t row_bytes(HashKind hash) { return sizeof(u64) + size_of(hash); }

}  // namespace

void prefer_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

const u8* Worklist::kept(std::size_t index, HashKind hash) const {
  const u8* const table = tables_.at(static_cast<std::size_t>(hash)).bytes;
  if (table == nullptr || index >= kept_count_) return nullptr;
  const u8* const row = table + index * row_bytes(hash);
  return falcon::load_as<u64>(row) == 0 ? nullptr : row;
}

bool Worklist::was_read(std::size_t index) const {
  return std::ranges::any_of(kHashKinds, [&](HashKind hash) { return kept(index, hash) != nullptr; });
}

void Worklist::keep(std::size_t index, const Content& content) {
  if (index >= kept_count_ || content.kind != Kind::file) return;
  for (const std::optional<Digest>& digest : content.digests) {
    if (!digest) continue;
    Table& table = tables_.at(static_cast<std::size_t>(digest->kind));
    const std::size_t bytes = row_bytes(digest->kind);
    std::call_once(table.allocated, [&] {
      table.owner.reset(static_cast<u8*>(std::calloc(kept_count_, bytes)));
      if (table.owner) prefer_huge_pages(table.owner.get(), kept_count_ * bytes);
      table.bytes = table.owner.get();
    });
    if (!table.owner) continue;  // and the file is read again
    falcon::store_as(table.owner.get() + index * bytes, content.size.value() + 1);
    std::ranges::copy(digest->bytes(), table.owner.get() + index * bytes + sizeof(u64));
  }
}

Content Worklist::read(std::size_t index, HashSet hashes, ContentReader& reader, Keep keep_it) {
  hashes = with_listed_hashes(hashes, entries_[index]);
  Content content;
  for (const HashKind hash : kHashKinds) {
    if (!hashes.has(hash)) continue;
    const u8* const row = kept(index, hash);
    if (row == nullptr) {
      content = reader.read(entries_[index], hashes);
      if (keep_it == Keep::yes) keep(index, content);
      break;
    }
    Digest digest{hash};
    std::memcpy(digest.storage.data(), row + sizeof(u64), size_of(hash));
    content.set(digest);
    content.size = falcon::load_as<u64>(row) - 1;
  }
  return content;
}

void Worklist::read_ahead(HashKind hash, const Context& context, const std::function<bool()>& still_waiting) {
  constexpr std::size_t kTogether = 16;
  if (!still_waiting()) return;
  context.progress.begin("reading", size());
  WorkQueue queue(size(), 1);
  run_team(context.threads, [&](unsigned thread) {
    if (thread != 0 && context.private_descriptors) stop_sharing_descriptors();
    ContentReader reader(context.progress);
    WorkQueue::Cursor cursor(queue, thread);
    for (auto range = cursor.take(kTogether); range && still_waiting(); range = cursor.take(kTogether)) {
      for (std::size_t index = range->first; index < range->end; ++index) {
        const Entry& entry = entries_[index];
        if (was_read(index) || entry.settled || entry.origin == Origin::walked_link) continue;
        try {
          if (const auto content = reader.read_if_small(entry, entry.listed_hash_or(hash)))
            keep(index, *content);
        } catch (const FileError&) {
          // It fails again in its turn.
        }
      }
      context.progress.advance(kTogether);
    }
  });
}

}  // namespace falcongpu
