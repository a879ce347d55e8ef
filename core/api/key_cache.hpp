// The keys that were last loaded on a back end, with their slots, which are too slow to make for each call.
#pragma once

#include <algorithm>
#include <list>

#include "core/api/handle_table.hpp"

namespace falcongpu::api {

// Any thread may use one.
class KeyCache {
 public:
  explicit KeyCache(std::size_t capacity) : capacity_(capacity) {}

  // `handles` are all those that load() depends on. The same handles must always give the same type.
  template <class Load>
  auto get(const std::vector<HandleId>& handles, Load load) -> decltype(load()) {
    using Loaded = typename decltype(load())::element_type;
    std::list<Entry> evicted;
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(entries_, handles, &Entry::handles); found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return std::static_pointer_cast<Loaded>(found->loaded);
    }
    lock.unlock();
    std::shared_ptr<Loaded> loaded = load();
    Entry entry = {handles, handles, loaded};
    std::ranges::sort(entry.sorted_handles);
    lock.lock();
    entries_.push_front(std::move(entry));
    if (entries_.size() > capacity_) evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    return loaded;
  }

  // Drops, and so wipes, whatever depends on that handle.
  void forget(HandleId handle) {
    std::list<Entry> evicted;
    const std::lock_guard lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; std::ranges::binary_search(entry->sorted_handles, handle))
        evicted.splice(evicted.end(), entries_, entry);
    }
  }

 private:
  struct Entry {
    std::vector<HandleId> handles;
    std::vector<HandleId> sorted_handles;
    std::shared_ptr<void> loaded;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the most recently used comes first
};

}  // namespace falcongpu::api
