// SHA-256 of many short messages at once, one in each lane of a core's vectors.
#pragma once

#include <functional>

#include "core/base/hash.hpp"

namespace falcongpu {

struct Sha256Group {
  static constexpr int kLanes = 16;
  static constexpr std::size_t kBlockBytes = 64;

  // Every lane has a padded message, and none is longer than the one before.
  const u8* messages[kLanes];
  u32 blocks[kLanes];
  u32 states[8][kLanes];  // the result
};

using Sha256Routine = void (*)(Sha256Group& group);

// One thread's messages, which wait until there are enough to fill the lanes.
class LaneHasher {
 public:
  static constexpr std::size_t kLongest = 16 << 10;

  using Take = std::function<void(u64 ticket, std::size_t size, const Digest& digest)>;

  LaneHasher(Sha256Routine routine, Take take) : routine_(routine), take_(std::move(take)) {}

  // Where to put the next message. It has a byte to spare, so that a reader can tell that a file has grown.
  std::span<u8> room_for(std::size_t size);
  void add(std::size_t size, u64 ticket);
  void flush();

 private:
  struct Message {
    std::size_t offset;
    std::size_t size;
    u64 ticket;
  };

  [[nodiscard]] ByteView text_of(const Message& message) const;
  std::array<Digest, Sha256Group::kLanes> hash_in_lanes(std::span<const Message> messages);

  Sha256Routine routine_;
  Take take_;
  bool tested_ = false;  // the first group is hashed with OpenSSL too
  Bytes padded_;
  std::size_t used_ = 0;
  std::vector<Message> messages_;
};

}  // namespace falcongpu
