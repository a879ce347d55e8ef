// What every job is given.
#pragma once

#include "core/jobs/dealer.hpp"
#include "core/jobs/report.hpp"
#include "core/pipeline/engine.hpp"

namespace falcongpu {

// Written by the workers, read by whoever draws the bar.
class Progress {
 public:
  // An item is this many steps, so that a large file can show how far it is.
  static constexpr u64 kSteps = 1024;

  // `total` is 0 if it is unknown. The label must be a literal.
  void begin(const char* label, u64 total) {
    steps_ = 0;
    total_ = total;
    label_ = label;
  }
  void advance(u64 items = 1) { steps_.fetch_add(items * kSteps, std::memory_order_relaxed); }
  void advance_within_item(i64 steps) {
    steps_.fetch_add(static_cast<u64>(steps), std::memory_order_relaxed);
  }

  [[nodiscard]] const char* label() const { return label_; }
  [[nodiscard]] u64 total() const { return total_; }
  [[nodiscard]] double done() const { return static_cast<double>(steps_) / kSteps; }

 private:
  std::atomic<const char*> label_{nullptr};
  std::atomic<u64> total_{0};
  std::atomic<u64> steps_{0};
};

struct Job {
  Engine& engine;
  Progress& progress;
  Report& report;
};

// The places of the job's files that pass a quick test.
template <class Test>
std::vector<std::size_t> find_files(const Job& job, Test test) {
  const std::vector<FileItem>& files = job.report.files;
  return places_where(files.size(), job.engine.threads(),
                      [&](std::size_t index) { return test(files[index]); });
}

enum class FileOrder : u8 {
  apart,    // threads keep to different folders, since a folder admits one writer at a time
  by_name,  // they advance together
};

// Each thread makes a worker, which gets handle(index) for some of the files, one file at a time so that
// a huge one holds up no others, and then, if it signs or verifies, flush().
template <class MakeWorker>
void work_through(std::span<FileItem> files, const char* label, Job& job, MakeWorker make_worker,
                  FileOrder order = FileOrder::apart) {
  constexpr std::size_t kStretch = 16;  // of files that have been read, which are soon done
  const std::size_t counted_together =
      files.size() < 10'000 ? 1 : kStretch;  // or threads fight over the counter
  job.progress.begin(label, files.size());
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(job.engine.threads(), files.size()));
  Dealer dealer(files.size(), order == FileOrder::apart ? threads : 1);
  constexpr bool kUsesBackend = requires { make_worker().flush(); };
  const bool may_call_cuda = kUsesBackend && job.engine.backend_name() == "gpu";
  run_team(threads, [&](unsigned thread) {
    if (thread != 0 && !may_call_cuda) stop_sharing_descriptors();
    auto worker = make_worker();
    Dealer::Hand hand(dealer, thread);
    for (auto stretch = hand.take(1); stretch;
         stretch = hand.take(files[stretch->end - 1].read_ahead ? kStretch : 1)) {
      checkpoint();
      for (std::size_t index = stretch->first; index < stretch->end; ++index) {
        worker.handle(index);
        if (index % counted_together == 0) job.progress.advance(counted_together);
      }
    }
    if constexpr (kUsesBackend) worker.flush();
  });
}

// Runs work(), and fails the file alone on a FileError. Says whether it went well.
template <class Work>
bool attempt(FileItem& file, Work work) {
  try {
    work();
    return true;
  } catch (const FileError& error) {
    file.fail(error);
    return false;
  }
}

}  // namespace falcongpu
