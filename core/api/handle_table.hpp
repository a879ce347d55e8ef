// A handle is a number in a table, not an address, so a closed or made-up one is an error and not a crash.
#pragma once

#include <unordered_map>

#include "core/api/call.hpp"

namespace falcongpu::api {

using HandleId = u64;

// No two objects, of whatever kind, get the same.
HandleId new_handle_id();

// Any thread may use one. Objects are destroyed outside its lock, once the last call has let go of them.
template <class Object>
class HandleTable {
 public:
  explicit HandleTable(const char* kind) : kind_(kind) {}

  HandleId add(std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    return objects_.emplace(object->id, object).first->first;
  }

  [[nodiscard]] std::shared_ptr<Object> at(HandleId id) {
    const std::lock_guard lock(mutex_);
    return place_of(id)->second;
  }

  std::shared_ptr<Object> remove(HandleId id) {
    const std::lock_guard lock(mutex_);
    return std::move(objects_.extract(place_of(id)).mapped());
  }

  template <class Test>
  [[nodiscard]] std::shared_ptr<Object> find(Test test) {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, object] : objects_) {
      if (test(*object)) return object;
    }
    return nullptr;
  }

  void clear() {
    decltype(objects_) all;
    const std::lock_guard lock(mutex_);
    all.swap(objects_);
  }

 private:
  auto place_of(HandleId id) {
    const auto place = objects_.find(id);
    if (place == objects_.end())
      throw Refusal(FALCONGPU_BAD_HANDLE, concat("the ", kind_, " is closed, or was never opened"));
    return place;
  }

  const char* kind_;
  std::mutex mutex_;
  std::unordered_map<HandleId, std::shared_ptr<Object>> objects_;
};

}  // namespace falcongpu::api
