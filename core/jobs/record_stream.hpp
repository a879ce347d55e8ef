// Lines in, lines out, in order and in bounded memory, with the work between them on several threads.
#pragma once

#include "core/base/threads.hpp"
#include "core/files/input.hpp"
#include "core/files/output.hpp"

namespace falcongpu {

class RecordStream {
 public:
  RecordStream(const NamedInput& input, std::size_t chunk_bytes, Emit emit);

  // Whole lines: a chunk's worth in a flood, and what there is once the input pauses. Of a line that is too
  // long, only enough is kept to show that. Returns the chunk's turn, or nothing at the end.
  std::optional<u64> read(std::string& text);
  // Waits until every earlier chunk has been answered.
  void answer(u64 turn, std::string_view text);

 private:
  bool read_more(std::string& text);

  const NamedInput& input_;
  std::size_t chunk_bytes_;
  Emit emit_;

  std::mutex read_mutex_;
  std::vector<char> buffer_;
  std::string unfinished_line_;
  bool ended_ = false;
  u64 turns_given_ = 0;

  std::mutex answer_mutex_;
  std::condition_variable answered_;
  u64 turns_answered_ = 0;
};

}  // namespace falcongpu
