#include "core/entries/content.hpp"

namespace falcongpu {

Content Content::of_bytes(std::string_view bytes, HashSet hashes) {
  ContentHasher hasher;
  hasher.restart(hashes);
  hasher.update(bytes_of(bytes));
  return hasher.finish();
}

Content Content::of_link(std::string_view target) {
  Content content{Kind::link, target.size()};
  for (const HashKind hash : {HashKind::sha256, HashKind::sha512})
    content.set(digest_of(hash, bytes_of(target)));
  return content;
}

template <class Action>
void ContentHasher::for_each(Action action) {
  for (const HashKind kind : kHashKinds) {
    if (!hashes_.has(kind)) continue;
    std::optional<AnyHasher>& hasher = hashers_.at(static_cast<std::size_t>(kind));
    if (!hasher) is_tree(kind) ? hasher.emplace(MerkleTree(kind)) : hasher.emplace(Hasher(kind));
    std::visit(action, *hasher);
  }
}

void ContentHasher::restart(HashSet hashes) {
  hashes_ = hashes;
  size_ = 0;
  for_each([](auto& hasher) { hasher.restart(); });
}

void ContentHasher::update(ByteView bytes) {
  size_ += bytes.size();
  for_each([bytes](auto& hasher) { hasher.update(bytes); });
}

Content ContentHasher::finish() {
  Content content{.size = size_};
  for_each([&content](auto& hasher) { content.set(hasher.finish()); });
  return content;
}

}  // namespace falcongpu
