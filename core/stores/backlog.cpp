#include "core/stores/backlog.hpp"

#include <fcntl.h>

#include "core/falcon/lane.hpp"
#include "core/files/input.hpp"

namespace falcongpu {

void Backlog::push(std::string_view record) {
  constexpr std::size_t kStretch = 1 << 20;
  newest_.append(text_of(object_bytes(record.size()))).append(record);
  if (newest_.size() < kStretch) return;
  if (!file_)
    reader_ = Descriptor::open(file_.emplace(beside_, 0600).temporary_path(), O_RDONLY | O_NOFOLLOW, "read");
  write_all(file_->descriptor(), newest_, beside_);
  // A network file system that lost this write might otherwise give back zeros.
  require_clean_close(file_->descriptor(), beside_);
  on_disk_.push_back(newest_.size());
  newest_.clear();
}

std::string_view Backlog::front() {
  if (unread_.empty()) {
    if (on_disk_.empty()) {
      oldest_ = std::exchange(newest_, {});
    } else {
      oldest_.resize(on_disk_.front());
      on_disk_.pop_front();
      if (read_from(reader_.get(), read_at_, oldest_, beside_) != oldest_.size())
        throw changed_while_read(beside_);
      read_at_ += oldest_.size();
    }
    unread_ = oldest_;
  }
  return unread_.substr(sizeof(std::size_t), falcon::load_as<std::size_t>(unread_.data()));
}

void Backlog::pop() {
  const std::size_t size = front().size();
  unread_.remove_prefix(sizeof size + size);
}

}  // namespace falcongpu
