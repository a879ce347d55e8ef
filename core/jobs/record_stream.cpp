#include "core/jobs/record_stream.hpp"

#include <fcntl.h>

#include "core/formats/record.hpp"

namespace falcongpu {
namespace {

constexpr int kReadBytes = 1 << 18;
constexpr std::size_t kFlood = 1 << 15;        // this much at once suggests that more is about to come
constexpr std::size_t kAnswerBytes = 1 << 16;  // so that a slow reader does not hold up an interrupt

}  // namespace

RecordStream::RecordStream(const NamedInput& input, std::size_t chunk_bytes, Emit emit)
    : input_(input),
      chunk_bytes_(chunk_bytes),
      emit_(std::move(emit)),
      buffer_(std::min<std::size_t>(chunk_bytes, kReadBytes)) {
  fcntl(input.descriptor(), F_SETPIPE_SZ, 1 << 20);  // if it is a pipe, a flood can then run ahead of us
}

std::optional<u64> RecordStream::read(std::string& text) {
  const std::lock_guard lock(read_mutex_);
  text.clear();
  while (!ended_ && text.size() < chunk_bytes_) {
    checkpoint();
    const int patience = text.empty() ? 50 : text.size() >= kFlood ? 1 : 0;
    if (input_ready(input_.descriptor(), patience)) {
      ended_ = !read_more(text);
    } else if (!text.empty()) {
      break;
    }
  }
  return text.empty() ? std::nullopt : std::optional(turns_given_++);
}

bool RecordStream::read_more(std::string& text) {
  const std::string_view piece(buffer_.data(), read_some(input_.descriptor(), buffer_, input_.name()));
  const std::size_t whole = piece.rfind('\n') + 1;
  if (whole != 0 || piece.empty()) {
    text += unfinished_line_;
    text += piece.substr(0, whole);
    unfinished_line_.clear();
  }
  if (unfinished_line_.size() <= kLongestRecord) unfinished_line_ += piece.substr(whole);
  return !piece.empty();
}

void RecordStream::answer(u64 turn, std::string_view text) {
  std::unique_lock lock(answer_mutex_);
  wait_until(answered_, lock, [&] { return turns_answered_ == turn; });
  while (!text.empty()) {
    checkpoint();
    const std::string_view lines = text.substr(0, std::min(text.find('\n', kAnswerBytes), text.size()) + 1);
    emit_(lines);
    text.remove_prefix(lines.size());
  }
  ++turns_answered_;
  answered_.notify_all();
}

}  // namespace falcongpu
