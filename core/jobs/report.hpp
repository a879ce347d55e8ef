// What a job found, file by file. The exit status follows from it and from nothing else.
#pragma once

#include "core/base/error.hpp"
#include "core/files/input.hpp"
#include "core/files/output.hpp"
#include "core/formats/manifest/manifest.hpp"
#include "core/keys/key.hpp"

namespace falcongpu {

inline constexpr std::string_view kReportFamily = "falcongpu-report/";

enum class Status : u8 {
  pending,  // never reported
  newly_signed,
  unchanged,
  valid,
  wrong_note,  // from here to `malformed`, nearer misses come first
  renamed,
  changed,
  invalid,
  malformed,
  untrusted,
  not_signed,
  missing,
  error,
};
inline constexpr std::size_t kStatuses = static_cast<std::size_t>(Status::error) + 1;

enum class Exit : u8 { good, rejected, unfinished };

std::string_view name_of(Status status);
Exit exit_for(Status status);

// The cause, and the way out.
struct Explanation {
  std::string detail;
  std::string hint;
};

struct Finding {
  Status status;
  Explanation why;
};

// How a file came to be in the job, which decides how it is opened and what its absence means.
enum class Source : u8 { walked_file, walked_link, operand, listed };

// Why an entry is not among the files. See falcongpu(1), WHAT IS CHECKED.
enum class Skip : u8 {
  signature_file,  // that of one of the files; only counted
  excluded,
  other_shard,
  signature,
  orphan,
  bundle,
  report,
  temporary,
  list,
  folder,
  other_form,
  unfinished,
};

struct FileItem {
  FileItem() = default;
  FileItem(std::string its_path, std::size_t name_size, Source its_source)
      : path(std::move(its_path)), name_at(static_cast<u32>(path.size() - name_size)), source(its_source) {}

  std::string path;  // ends in the name
  u32 name_at = 0;
  Source source = Source::walked_file;
  bool name_is_loose = false;         // a file operand without --root: its signed name may have more folders
  Sighting sidecar = Sighting::none;  // or its raw signature
  bool bundle_only = false;           // gets no sidecar of its own
  bool read_ahead = false;            // `digest` and `size` are known before its turn
  std::optional<Skip> skip_unless_named;  // by the bundle
  std::unique_ptr<Listed> listed;

  Status status = Status::pending;
  std::optional<Fingerprint> key;
  std::optional<Digest> digest;
  std::optional<u64> size;
  std::unique_ptr<Explanation> why;  // absent where the run's own error explains it

  [[nodiscard]] bool has_listed_digest() const { return listed && listed->digest; }
  [[nodiscard]] std::string_view name() const { return std::string_view(path).substr(name_at); }
  void conclude(Finding finding);
  void fail(const FileError& error);
};

struct Skipped {
  std::string name;
  Skip why;
};

struct Skips {
  std::vector<Skipped> named;
  u64 unnamed = 0;  // of other shards, where no report will show them
  u64 signature_files = 0;
  bool other_shards_have_files = false;

  [[nodiscard]] u64 count() const { return named.size() + unnamed; }
  void absorb(Skips&& more);
};

struct Problem {
  Exit exit;
  Explanation why;
};

using Counts = std::array<u64, kStatuses>;

struct Tally {
  Counts counts;  // without the pending
  u64 pending;
};

class Report {
 public:
  std::vector<FileItem> files;
  Skips skips;
  bool knows_listed_names = false;  // every list of the job has been read, and none names the report
  Counts records{};                 // answers to --records, which are too many to keep
  std::vector<Problem> errors;
  std::vector<Explanation> warnings;
  std::vector<std::string> pruned;
  std::string backend = "none";

  // Any thread may call this.
  void warn(Explanation warning);

  // A pass over all the files, which is slow for a million.
  [[nodiscard]] Tally tally() const;
  [[nodiscard]] Exit exit(const Tally& tally) const;
  [[nodiscard]] Exit exit() const { return exit(tally()); }
  void write_json(std::string_view command, double seconds, const Tally& tally, const Emit& emit) const;

 private:
  std::mutex mutex_;
};

void sort_by_name(std::vector<FileItem>& files);

}  // namespace falcongpu
