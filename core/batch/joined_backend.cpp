#include <algorithm>
#include <atomic>
#include <limits>

#include "core/batch/backend.hpp"

namespace falcongpu {
namespace {

// A pool hands out whichever slot is idle, so a faster device gets more of the batches.
class JoinedExecutor final : public Executor {
 public:
  explicit JoinedExecutor(std::vector<std::unique_ptr<Executor>> members) : members_(std::move(members)) {}

  // Memory is judged as if one device held every slot, since a list may name a device twice.
  [[nodiscard]] u32 batch_size(u32 slots, u32 wanted) const override {
    const auto count = static_cast<u32>(members_.size());
    u32 size = std::numeric_limits<u32>::max();
    for (const auto& member : members_)
      size =
          std::min(size, member->batch_size(slots, member->batch_size((slots + count - 1) / count, wanted)));
    return size;
  }

  std::unique_ptr<Slot> open_slot(SlotShape shape) override {
    return members_[opened_++ % members_.size()]->open_slot(shape);
  }

 private:
  std::vector<std::unique_ptr<Executor>> members_;
  std::atomic<std::size_t> opened_{0};
};

class JoinedBackend final : public Backend {
 public:
  explicit JoinedBackend(std::vector<std::unique_ptr<Backend>> members) : members_(std::move(members)) {}

  [[nodiscard]] std::string_view name() const override { return members_.front()->name(); }

  [[nodiscard]] std::string hardware() const override {
    std::string all;
    for (const auto& member : members_) all += (all.empty() ? "" : " + ") + member->hardware();
    return all;
  }

  [[nodiscard]] u32 slots_per_thread(unsigned threads) const override {
    const auto members_per_thread = static_cast<u32>((members_.size() + threads - 1) / threads);
    return members_per_thread * members_.front()->slots_per_thread(threads);
  }

  [[nodiscard]] std::size_t memory_for_keys() const override {
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const auto& member : members_) least = std::min(least, member->memory_for_keys());
    return least / members_.size();
  }

  std::shared_ptr<void> pin(ByteView memory) override { return members_.front()->pin(memory); }  // for all

  std::unique_ptr<Executor> signer(Degree degree, std::span<const SecretKey* const> keys,
                                   KeyMode mode) override {
    return on_each([&](Backend& member) { return member.signer(degree, keys, mode); });
  }
  std::unique_ptr<Executor> verifier(Degree degree, std::span<const PublicKey* const> keys) override {
    return on_each([&](Backend& member) { return member.verifier(degree, keys); });
  }
  std::unique_ptr<Executor> key_maker(Degree degree) override {
    return on_each([&](Backend& member) { return member.key_maker(degree); });
  }
  std::unique_ptr<Executor> leaf_hasher(HashKind hash) override {
    return on_each([&](Backend& member) { return member.leaf_hasher(hash); });
  }

 private:
  std::unique_ptr<Executor> on_each(const std::function<std::unique_ptr<Executor>(Backend&)>& open) {
    std::vector<std::unique_ptr<Executor>> executors;
    executors.reserve(members_.size());
    for (const auto& member : members_) executors.push_back(open(*member));
    return std::make_unique<JoinedExecutor>(std::move(executors));
  }

  std::vector<std::unique_ptr<Backend>> members_;
};

}  // namespace

std::unique_ptr<Backend> join_backends(std::vector<std::unique_ptr<Backend>> members) {
  if (members.size() == 1) return std::move(members.front());
  return std::make_unique<JoinedBackend>(std::move(members));
}

}  // namespace falcongpu
