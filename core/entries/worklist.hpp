// A job's entries, the digests that are known ahead of their turn, and the threads' way through them.
#pragma once

#include "core/base/work_queue.hpp"
#include "core/entries/content_reader.hpp"

namespace falcongpu {

enum class Keep : u8 { no, yes };

// Any thread may use one, but only one thread an entry at a time.
class Worklist {
 public:
  // Entries that are added later are never kept.
  explicit Worklist(const Entries& entries) : entries_(entries), kept_count_(entries.size()) {}

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] const Entry& operator[](std::size_t index) const { return entries_[index]; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  // As ContentReader::read, unless those digests were kept.
  Content read(std::size_t index, HashSet hashes, ContentReader& reader, Keep keep = Keep::no);
  [[nodiscard]] bool was_read(std::size_t index) const;

  // Uses a wait, such as for CUDA to start, to hash small files in order, until still_waiting() is false. A
  // guess at `hash` that proves wrong costs a second read.
  void read_ahead(HashKind hash, const Context& context, const std::function<bool()>& still_waiting);

 private:
  // For one kind of hash: each file's size plus one, or 0, and then its digest. Pages that are never
  // written take no memory.
  struct Table {
    std::once_flag allocated;
    std::unique_ptr<u8, decltype(&std::free)> owner{nullptr, &std::free};
    std::atomic<u8*> bytes{nullptr};
  };

  [[nodiscard]] const u8* kept(std::size_t index, HashKind hash) const;
  void keep(std::size_t index, const Content& content);

  const Entries& entries_;
  std::size_t kept_count_;
  std::array<Table, kHashKinds.size()> tables_;
};

enum class FileOrder : u8 {
  apart,    // threads keep to different folders, since a folder admits one writer at a time
  by_name,  // they advance together
};

// Each thread makes a worker, which gets handle(index) for some of the entries, one at a time so that a huge
// file holds up no others, and then flush().
template <class MakeWorker>
void work_through(const Worklist& files, const char* label, const Context& context, MakeWorker make_worker,
                  FileOrder order = FileOrder::apart) {
  constexpr std::size_t kSoonDone = 16;                                        // files that have been read
  const std::size_t counted_together = files.size() < 10'000 ? 1 : kSoonDone;  // or threads fight to count
  context.progress.begin(label, files.size());
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(context.threads, files.size()));
  WorkQueue queue(files.size(), order == FileOrder::apart ? threads : 1);
  run_team(threads, [&](unsigned thread) {
    if (thread != 0 && context.private_descriptors) stop_sharing_descriptors();
    auto worker = make_worker();
    WorkQueue::Cursor cursor(queue, thread);
    for (auto range = cursor.take(1); range;
         range = cursor.take(files.was_read(range->end - 1) ? kSoonDone : 1)) {
      checkpoint();
      for (std::size_t index = range->first; index < range->end; ++index) {
        worker.handle(index);
        if (index % counted_together == 0) context.progress.advance(counted_together);
      }
    }
    worker.flush();
  });
}

// One thread has to fill a new list with blanks, which would mostly be waiting for pages.
void prefer_huge_pages(void* start, std::size_t bytes);

template <class T>
void resize_in_huge_pages(std::vector<T>& items, std::size_t count) {
  if (items.empty()) {
    items.reserve(count);
    prefer_huge_pages(items.data(), count * sizeof(T));
  }
  items.resize(count);
}

}  // namespace falcongpu
