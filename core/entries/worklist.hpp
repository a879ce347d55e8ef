// A job's entries, the digests that are known ahead of their turn, and the threads' way through them.
#pragma once

#include "core/base/work_queue.hpp"
#include "core/entries/content_reader.hpp"

namespace falcongpu {

enum class Keep : u8 { no, yes };

struct LargeFile {
  std::size_t index;
  u64 size;
};

// Those that the flow will read that entry with. Empty if it is not known, or the entry will not be read.
using HashesFor = std::function<HashSet(std::size_t index)>;

// Asking a small file's size costs a fifth as much as reading it, so a job with very many does without.
enum class Measure : u8 { unless_many, always };

// Any thread may use one, but only one thread an entry at a time.
class Worklist {
 public:
  // Entries that are added later are never kept.
  explicit Worklist(const Entries& entries) : entries_(entries), kept_count_(entries.size()) {}

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] const Entry& operator[](std::size_t index) const { return entries_[index]; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  // Finds the large files, and how many bytes there are in all.
  void measure(Measure when, const Context& context);
  // The largest first.
  [[nodiscard]] const std::vector<LargeFile>& large() const { return large_; }
  [[nodiscard]] bool is_large(std::size_t index) const {
    return index < is_large_.size() && is_large_[index];
  }
  // 0 unless they were measured.
  [[nodiscard]] u64 bytes() const { return bytes_; }

  // As ContentReader::read, unless those digests were kept.
  Content read(std::size_t index, HashSet hashes, ContentReader& reader, Keep keep = Keep::no);
  [[nodiscard]] bool was_read(std::size_t index) const;
  void keep(std::size_t index, const Content& content);

  // Uses a wait, such as for CUDA to start, to hash the large files and then the small ones in order. It goes
  // on until still_waiting() is false and no large file is half read, or else to the end. A `guess` at the
  // small ones' hash that proves wrong costs a second read.
  void read_ahead(
      HashKind guess, const HashesFor& needed, const Context& context,
      const std::function<bool()>& still_waiting = [] { return true; });
  // Whether reading them all ahead is quicker than in their turn, because SHA-256 then runs in lanes.
  [[nodiscard]] bool suit_lanes(const Context& context) const {
    constexpr std::size_t kMany = 1000;
    return context.sha256_lanes != nullptr && size() >= kMany && bytes_ / size() <= LaneHasher::kLongest / 2;
  }

  // Around a pass over the files. What one pass has read and kept is left out of the next one's bar.
  void begin(const char* label, Progress& progress) const {
    progress.begin(label, size(), bytes_ - kept_bytes_);
  }
  void end(const Progress& progress) { kept_bytes_ = std::min(bytes_, kept_bytes_ + progress.bytes_done()); }

 private:
  // For one kind of hash: each file's size plus one, or 0, and then its digest. Pages that are never
  // written take no memory.
  struct Table {
    std::once_flag allocated;
    std::unique_ptr<u8, decltype(&std::free)> owner{nullptr, &std::free};
    std::atomic<u8*> bytes{nullptr};
  };

  [[nodiscard]] const u8* kept(std::size_t index, HashKind hash) const;
  void try_ahead(std::size_t index, const std::function<std::optional<Content>()>& read);

  const Entries& entries_;
  std::size_t kept_count_;
  std::array<Table, kHashKinds.size()> tables_;
  std::vector<LargeFile> large_;
  std::vector<bool> is_large_;
  u64 bytes_ = 0;
  u64 kept_bytes_ = 0;
};

enum class FileOrder : u8 {
  apart,    // threads keep to different folders, since a folder admits one writer at a time
  by_name,  // they advance together
};

// Each thread makes a worker, which gets handle(index) for some of the entries, one at a time so that a huge
// file holds up no others, and then flush(). The large files come first, or one could be left to the end.
template <class MakeWorker>
void work_through(const Worklist& files, const char* label, const Context& context, MakeWorker make_worker,
                  FileOrder order = FileOrder::apart) {
  constexpr std::size_t kSoonDone = 16;                                        // files that have been read
  const std::size_t counted_together = files.size() < 10'000 ? 1 : kSoonDone;  // or threads fight to count
  files.begin(label, context.progress);
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(context.threads, files.size()));
  WorkQueue queue(files.size(), order == FileOrder::apart ? threads : 1);
  std::atomic<std::size_t> next_large{0};
  run_team(threads, [&](unsigned thread) {
    const Crew::Seat seat(*context.crew);
    if (thread != 0 && context.private_descriptors) stop_sharing_descriptors();
    auto worker = make_worker();
    const auto handle = [&](std::size_t index) {
      worker.handle(index);
      if (index % counted_together == 0) context.progress.advance(counted_together);
    };
    for (std::size_t at = next_large++; at < files.large().size(); at = next_large++) {
      checkpoint();
      handle(files.large()[at].index);
    }
    WorkQueue::Cursor cursor(queue, thread);
    for (auto range = cursor.take(1); range;
         range =
             cursor.take(!files.is_large(range->end - 1) && files.was_read(range->end - 1) ? kSoonDone : 1)) {
      checkpoint();
      for (std::size_t index = range->first; index < range->end; ++index) {
        if (!files.is_large(index)) handle(index);
      }
    }
    worker.flush();
  });
}

// One thread has to fill a new list with blanks, which would mostly be waiting for pages. So they are asked
// to be huge, and `threads` fetch them first. With none, they come when they are used.
void prefer_huge_pages(void* start, std::size_t bytes, unsigned threads = 0);

template <class T>
void resize_in_huge_pages(std::vector<T>& items, std::size_t count, unsigned threads) {
  if (items.empty()) {
    items.reserve(count);
    prefer_huge_pages(items.data(), count * sizeof(T), threads);
  }
  items.resize(count);
}

}  // namespace falcongpu
