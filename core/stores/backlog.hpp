// A queue of records of any length, of which all but the oldest and the newest wait on disk.
#pragma once

#include <deque>

#include "core/files/output.hpp"

namespace falcongpu {

class Backlog {
 public:
  // Its temporary file, if it comes to need one, lies beside that path.
  explicit Backlog(std::string beside) : beside_(std::move(beside)) {}

  [[nodiscard]] bool empty() const { return unread_.empty() && on_disk_.empty() && newest_.empty(); }
  void push(std::string_view record);
  // It lasts until the next call of this.
  std::string_view front();
  void pop();

 private:
  std::string beside_;
  std::optional<OutputFile> file_;  // never committed
  Descriptor reader_;
  std::string newest_;
  std::deque<std::size_t> on_disk_;  // the sizes of stretches of whole records
  u64 read_at_ = 0;
  std::string oldest_;
  std::string_view unread_;  // of that
};

}  // namespace falcongpu
