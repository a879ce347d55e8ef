#include "core/base/lane_hasher.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace falcongpu {
namespace {

constexpr std::size_t kSortedTogether = 64;  // so that those in a group have much the same length

// The padding is a byte of 0x80, zeros, and the length in eight bytes.
u32 blocks_for(std::size_t size) { return static_cast<u32>((size + 8) / Sha256Group::kBlockBytes + 1); }
std::size_t padded_size(std::size_t size) { return blocks_for(size) * Sha256Group::kBlockBytes; }

}  // namespace

std::span<u8> LaneHasher::room_for(std::size_t size) {
  padded_.resize(std::max(padded_.size(), used_ + padded_size(size)));
  return std::span(padded_).subspan(used_, size + 1);
}

void LaneHasher::add(std::size_t size, u64 ticket) {
  const std::span<u8> padding = std::span(padded_).subspan(used_ + size, padded_size(size) - size);
  std::ranges::fill(padding, 0);
  padding.front() = 0x80;
  const u64 bits = u64{size} * 8;
  std::ranges::reverse_copy(object_bytes(bits), padding.last(sizeof bits).begin());
  messages_.push_back({used_, size, ticket});
  used_ += padded_size(size);
  if (messages_.size() == kSortedTogether) flush();
}

ByteView LaneHasher::text_of(const Message& message) const {
  return ByteView(padded_).subspan(message.offset, message.size);
}

std::array<Digest, Sha256Group::kLanes> LaneHasher::hash_in_lanes(std::span<const Message> messages) {
  Sha256Group group{};
  for (std::size_t lane = 0; lane < Sha256Group::kLanes; ++lane) {
    const Message& message = messages[std::min(lane, messages.size() - 1)];
    group.messages[lane] = &padded_[message.offset];
    group.blocks[lane] = blocks_for(message.size);
  }
  routine_(group);
  std::array<Digest, Sha256Group::kLanes> digests;
  for (std::size_t lane = 0; lane < messages.size(); ++lane) {
    for (std::size_t word = 0; word < 8; ++word)
      std::ranges::reverse_copy(object_bytes(group.states[word][lane]), &digests[lane].storage[4 * word]);
    if (!tested_ && digests[lane] != digest_of(HashKind::sha256, text_of(messages[lane])))
      throw Error(Code::none,
                  "this processor's vectors and OpenSSL disagree on a digest; suspect the hardware");
  }
  tested_ = true;
  return digests;
}

void LaneHasher::flush() {
  constexpr std::size_t kLanesToWin = 10;  // against a processor's SHA instructions
  std::ranges::sort(messages_, std::greater(), &Message::size);
  for (std::span<const Message> rest = messages_; !rest.empty();) {
    const std::span<const Message> group =
        rest.first(std::min<std::size_t>(rest.size(), Sha256Group::kLanes));
    std::size_t blocks = 0;
    for (const Message& message : group) blocks += blocks_for(message.size);
    // The lanes take as long as their longest message.
    if (const Message& longest = group.front(); blocks < kLanesToWin * blocks_for(longest.size)) {
      take_(longest.ticket, longest.size, digest_of(HashKind::sha256, text_of(longest)));
      rest = rest.subspan(1);
      continue;
    }
    const auto digests = hash_in_lanes(group);
    for (std::size_t lane = 0; lane < group.size(); ++lane)
      take_(group[lane].ticket, group[lane].size, digests[lane]);
    rest = rest.subspan(group.size());
  }
  messages_.clear();
  used_ = 0;
}

}  // namespace falcongpu
