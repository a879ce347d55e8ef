#include "core/stores/bundle_writer.hpp"

#include <algorithm>
#include <thread>

namespace falcongpu {
namespace {

constexpr std::size_t kBufferBytes = 1 << 20;
constexpr std::chrono::microseconds kPause(200);

// What the writer reads lies in other cores' caches.
void prefetch(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at], 0, 2);
}

}  // namespace

BundleWriter::BundleWriter(const std::string& path, const std::vector<HashKind>& seal_hashes,
                           std::size_t files, std::size_t lines_under_way)
    : file_(path),
      waiting_(std::min(files, std::max<std::size_t>(2 * lines_under_way, 1 << 14) / seal_hashes.size()) +
               1) {
  for (const HashKind kind : seal_hashes) seals_.emplace_back(kind);
  constexpr std::size_t kWorthAThread = 1024;
  const bool can_wait = files < std::min(kWorthAThread, waiting_.size());
  writing_ = start_task([this] { write_places(); }, can_wait ? Start::when_awaited : Start::now);
}

void BundleWriter::wait_for_room(std::size_t index) {
  // Waiting for half the room keeps the next batches from being tiny.
  while (!has_room_for(index + waiting_.size() / 2) && written_ < index) {
    checkpoint();
    const std::future_status writer = writing_.wait_for(kPause);
    if (writer == std::future_status::ready) writing_.get();
    if (writer != std::future_status::deferred) continue;
    std::this_thread::sleep_for(kPause);
    const std::lock_guard lock(stand_in_);
    write_ready_places();
  }
}

void BundleWriter::put(std::size_t index, std::string_view others, std::span<const Draft::Signature> ours,
                       std::span<const Bytes> statements) {
  // For a later file's longer name, which would otherwise double the buffer.
  constexpr std::size_t kSpare = 64;
  Place& place = waiting_[index % waiting_.size()];
  place.lines_at = 0;
  for (const Bytes& statement : statements) place.lines_at += sizeof(std::size_t) + statement.size();
  place.bytes.clear();
  std::size_t size = place.lines_at + others.size();
  for (const Draft::Signature& line : ours) size += line.text.size();
  if (size > place.bytes.capacity()) {
    std::string().swap(place.bytes);
    place.bytes.reserve(size + kSpare);
  }
  for (const Bytes& statement : statements)
    place.bytes.append(text_of(object_bytes(statement.size()))).append(text_of(statement));
  place.bytes += others;
  for (const Draft::Signature& line : ours) place.bytes += line.text;
  place.ready.store(true, std::memory_order_release);
}

void BundleWriter::write(const Place& place) {
  ByteView statements = bytes_of(place.bytes).first(place.lines_at);
  for (std::size_t key = 0; !statements.empty(); ++key) {
    const auto size = falcon::load_as<std::size_t>(statements.data());
    seals_[key].update(statements.subspan(sizeof size, size));
    statements = statements.subspan(sizeof size + size);
  }
  append(std::string_view(place.bytes).substr(place.lines_at));
}

void BundleWriter::write_places() {
  for (; !no_more_files_; std::this_thread::sleep_for(kPause)) write_ready_places();
  write_ready_places();
}

void BundleWriter::write_ready_places() {
  constexpr std::size_t kToldTogether = 64;
  constexpr std::size_t kAhead = 4;
  for (std::size_t index = written_;; ++index) {
    Place& place = waiting_[index % waiting_.size()];
    if (index % kToldTogether == 0) written_ = index;
    if (!place.ready.load(std::memory_order_acquire)) {
      written_ = index;
      return;
    }
    if (const Place& soon = waiting_[(index + kAhead) % waiting_.size()];
        soon.ready.load(std::memory_order_acquire))
      prefetch(soon.bytes);
    __builtin_prefetch(&waiting_[(index + 2 * kAhead) % waiting_.size()]);
    write(place);
    place.ready.store(false, std::memory_order_relaxed);
  }
}

std::vector<Digest> BundleWriter::seal_digests() {
  no_more_files_ = true;
  writing_.get();
  std::vector<Digest> digests;
  digests.reserve(seals_.size());
  for (Hasher& seal : seals_) digests.push_back(seal.finish());
  return digests;
}

void BundleWriter::append(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() < kBufferBytes) return;
  if (flushing_.valid()) flushing_.get();
  buffer_.swap(full_buffer_);
  buffer_.clear();
  flushing_ = start_task([this] { file_.write(full_buffer_); });
}

bool BundleWriter::commit(const ReplacementLock& lock) {
  if (flushing_.valid()) flushing_.get();
  file_.write(buffer_);
  return file_.commit_over(lock, Durable::now);
}

}  // namespace falcongpu
