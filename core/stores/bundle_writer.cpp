#include "core/stores/bundle_writer.hpp"

#include <algorithm>
#include <thread>

namespace falcongpu {
namespace {

constexpr std::size_t kBufferBytes = 1 << 20;
constexpr std::chrono::microseconds kPause(200);
constexpr std::size_t kAside = SIZE_MAX;

// Removes and returns the bytes that follow their own size.
std::string_view take_sized(std::string_view& bytes) {
  const std::string_view taken =
      bytes.substr(sizeof(std::size_t), falcon::load_as<std::size_t>(bytes.data()));
  bytes.remove_prefix(sizeof(std::size_t) + taken.size());
  return taken;
}

// What the writer reads lies in other cores' caches.
void prefetch(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at], 0, 2);
}

}  // namespace

BundleWriter::BundleWriter(const std::string& path, const std::vector<HashKind>& hashes, std::size_t files,
                           std::size_t lines_under_way)
    : path_(path),
      file_(path),
      waiting_(std::min(files, std::max<std::size_t>(2 * lines_under_way, 1 << 14) / hashes.size()) + 1),
      is_aside_(files) {
  for (const HashKind kind : hashes) seals_.emplace_back(plain_of(kind));
  constexpr std::size_t kWorthAThread = 1024;
  const bool can_wait = files < std::min(kWorthAThread, waiting_.size());
  writing_ = start_task([this] { write_places(); }, can_wait ? Start::when_awaited : Start::now);
}

void BundleWriter::wait_for_room(std::size_t index) {
  // Waiting for half the room keeps the next batches from being tiny.
  while (index + waiting_.size() / 2 >= passed_ + waiting_.size() && passed_ < index) {
    checkpoint();
    const std::future_status writer = writing_.wait_for(kPause);
    if (writer == std::future_status::ready) writing_.get();
    if (writer != std::future_status::deferred) continue;
    std::this_thread::sleep_for(kPause);
    const std::lock_guard lock(stand_in_);
    write_ready_places(nullptr);  // a worker may have descriptors of its own, and so cannot share a backlog
  }
}

void BundleWriter::put(std::size_t index, std::string_view others, std::span<const Draft::Signature> ours,
                       std::span<const Bytes> statements) {
  // For a later file's longer name, which would otherwise double the buffer.
  constexpr std::size_t kSpare = 64;
  const bool is_aside = is_aside_[index];
  Place& place = waiting_[index % waiting_.size()];
  std::string own;
  std::string& record = is_aside ? own : place.record;
  std::size_t statement_bytes = 0;
  for (const Bytes& statement : statements) statement_bytes += sizeof(std::size_t) + statement.size();
  std::size_t size = sizeof statement_bytes + statement_bytes + others.size();
  for (const Draft::Signature& line : ours) size += line.text.size();
  if (size > record.capacity()) {
    std::string().swap(record);
    record.reserve(size + kSpare);
  }
  record = text_of(object_bytes(statement_bytes));
  for (const Bytes& statement : statements)
    record.append(text_of(object_bytes(statement.size()))).append(text_of(statement));
  record += others;
  for (const Draft::Signature& line : ours) record += line.text;
  if (!is_aside) return place.ready.store(true, std::memory_order_release);
  const std::lock_guard lock(aside_mutex_);
  aside_.emplace(index, std::move(own));
}

void BundleWriter::write(std::string_view record) {
  std::string_view statements = take_sized(record);
  for (std::size_t key = 0; !statements.empty(); ++key) seals_[key].update(bytes_of(take_sized(statements)));
  append(record);
}

void BundleWriter::write_places() {
  Backlog backlog(path_);
  for (bool last = false; !last;) {
    last = no_more_files_;
    catch_up(backlog);
    write_ready_places(&backlog);
    if (!last) std::this_thread::sleep_for(kPause);
  }
}

void BundleWriter::write_ready_places(Backlog* backlog) {
  constexpr std::size_t kToldTogether = 64;
  constexpr std::size_t kAhead = 4;
  std::size_t index = passed_;
  for (; index < is_aside_.size(); ++index) {
    Place& place = waiting_[index % waiting_.size()];
    if (index % kToldTogether == 0) passed_ = index;
    if (!place.ready.load(std::memory_order_acquire)) {
      if (is_aside_[index] && pass_aside(index, backlog)) continue;
      break;
    }
    if (const Place& soon = waiting_[(index + kAhead) % waiting_.size()];
        soon.ready.load(std::memory_order_acquire))
      prefetch(soon.record);
    __builtin_prefetch(&waiting_[(index + 2 * kAhead) % waiting_.size()]);
    backlog == nullptr || backlog->empty() ? write(place.record) : backlog->push(place.record);
    place.ready.store(false, std::memory_order_relaxed);
  }
  passed_ = index;
}

// In the backlog, a file that was set aside stands as kAside and its index.
bool BundleWriter::pass_aside(std::size_t index, Backlog* backlog) {
  if (backlog == nullptr) return write_aside(index);
  if (backlog->empty() && write_aside(index)) return true;
  const bool all_have_room = is_aside_.size() <= index + waiting_.size() / 2;
  if (backlog->empty() && all_have_room) return false;
  backlog->push(text_of(object_bytes(std::array{kAside, index})));
  return true;
}

bool BundleWriter::write_aside(std::size_t index) {
  std::unique_lock lock(aside_mutex_);
  const auto found = aside_.extract(index);
  lock.unlock();
  if (!found.empty()) write(found.mapped());
  return !found.empty();
}

void BundleWriter::catch_up(Backlog& backlog) {
  for (; !backlog.empty(); backlog.pop()) {
    checkpoint();
    const std::string_view record = backlog.front();
    if (falcon::load_as<std::size_t>(record.data()) != kAside) {
      write(record);
    } else if (!write_aside(falcon::load_as<std::size_t>(record.data() + sizeof kAside))) {
      return;
    }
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
