#include "core/jobs/content.hpp"

#include "core/base/text.hpp"
#include "core/files/input.hpp"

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

Content content_as_listed(const Listed& listed) {
  Content content;
  if (listed.digest) content.set(*listed.digest);
  if (listed.other_digest) content.set(*listed.other_digest);
  return content;
}

Content content_of_bytes(std::string_view bytes) {
  Content content{Kind::file, bytes.size()};
  for (const HashKind kind : kHashKinds) content.set(digest_of(kind, bytes_of(bytes)));
  return content;
}

void record(const Content& content, HashKind hash, FileItem& file) {
  file.size = content.size;
  file.digest = content.digest(hash);
}

std::optional<Finding> compare_with_list(const Content& content, const FileItem& file) {
  if (!file.listed) return std::nullopt;
  constexpr const char* kHint = "restore the file, or make the list again if the change is meant";
  const Listed& listed = *file.listed;
  if (listed.size && content.size && listed.size != content.size) {
    return Finding{Status::changed,
                   {concat("it has ", counted(*content.size, "byte"), ", but is listed with ",
                           with_commas(*listed.size)),
                    kHint}};
  }
  for (const std::optional<Digest>& digest : content_as_listed(listed).digests) {
    if (digest && !content.is(Kind::file, *digest)) {
      return Finding{Status::changed,
                     {concat("its ", name_of(digest->kind), " digest is not the listed one"), kHint}};
    }
  }
  return std::nullopt;
}

ContentReader::ContentReader(Progress& progress, std::function<void()> before_long_read)
    : progress_(progress),
      before_long_read_(std::move(before_long_read)),
      hashers_{Hasher(HashKind::sha256), Hasher(HashKind::sha512)},
      buffer_(kBufferBytes) {}

Content ContentReader::read(const FileItem& file, HashSet hashes, const std::function<void(ByteView)>& also) {
  return read(file, hashes, also, Sizes::any).value();
}

std::optional<Sidecar> ContentReader::sidecar_of(const FileItem& file) {
  if (file.sidecar == Sighting::absent) return std::nullopt;
  return read_sidecar(sidecar_path_.assign(file.path).append(kSidecarEnding), file.sidecar, &opener_);
}

std::optional<Content> ContentReader::read_if_small(const FileItem& file, HashKind hash) {
  return read(file, HashSet(hash), {}, Sizes::small);
}

std::optional<Content> ContentReader::read(const FileItem& file, HashSet hashes,
                                           const std::function<void(ByteView)>& also, Sizes sizes) {
  if (file.source == Source::walked_link) {
    Content content = content_of_bytes(read_link(file.path));
    content.kind = Kind::link;
    return content;
  }
  if (file.listed && file.listed->digest) hashes.add(file.listed->digest->kind);
  if (file.listed && file.listed->other_digest) hashes.add(file.listed->other_digest->kind);
  if (file.read_ahead && file.digest && hashes == HashSet(file.digest->kind) && !also) {
    Content content{Kind::file, file.size};
    content.set(*file.digest);
    return content;
  }
  const auto for_each_hasher = [&](auto action) {
    for (const HashKind kind : kHashKinds) {
      if (hashes.has(kind)) action(hashers_.at(static_cast<std::size_t>(kind)));
    }
  };

  const InputFile input(file.path, file.source == Source::walked_file ? Links::refuse : Links::follow,
                        &opener_);
  if (input.size() >= kLongRead && sizes == Sizes::small) return std::nullopt;
  if (input.size() >= kLongRead) before_long_read_();
  PartialProgress partial(progress_, input.size());
  for_each_hasher([](Hasher& hasher) { hasher.restart(); });
  input.stream(buffer_, [&](std::string_view piece) {
    for_each_hasher([piece](Hasher& hasher) { hasher.update(bytes_of(piece)); });
    if (also) also(bytes_of(piece));
    partial.read(piece.size());
  });
  Content content{Kind::file, input.size()};
  for_each_hasher([&content](Hasher& hasher) { content.set(hasher.finish()); });
  return content;
}

void read_ahead(Job& job, HashKind hash, const std::function<bool()>& still_waiting) {
  constexpr std::size_t kStretch = 16;
  if (!still_waiting()) return;
  std::vector<FileItem>& files = job.report.files;
  job.progress.begin("reading", files.size());
  Dealer dealer(files.size(), 1);
  run_team(job.engine.threads(), [&](unsigned thread) {
    if (thread != 0) stop_sharing_descriptors();
    ContentReader reader(job.progress);
    Dealer::Hand hand(dealer, thread);
    for (auto stretch = hand.take(kStretch); stretch && still_waiting(); stretch = hand.take(kStretch)) {
      for (FileItem& file : std::span(files).first(stretch->end).subspan(stretch->first)) {
        if (file.read_ahead || file.status != Status::pending || file.source == Source::walked_link) continue;
        const HashKind kind = file.listed && file.listed->digest ? file.listed->digest->kind : hash;
        try {
          const std::optional<Content> content = reader.read_if_small(file, kind);
          if (content) record(*content, kind, file);
          file.read_ahead = content.has_value();
        } catch (const FileError&) {
          // It fails again in its turn.
        }
      }
      job.progress.advance(kStretch);
    }
  });
}

}  // namespace falcongpu
