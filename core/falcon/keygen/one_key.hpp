// Key generation is written for some Keys: this, for a GPU thread or scalar code, or a key in each lane of a
// CPU's vectors.
#pragma once

#include "core/falcon/lane.hpp"

namespace falcongpu::falcon {

struct OneKey {
  // A T for each key.
  template <class T>
  using Of = T;

  template <class T, class From>
  static FG_HD T to(From value) {
    return static_cast<T>(value);
  }
  static FG_HD u64 product(i32 a, i32 b) { return static_cast<u64>(i64{a} * b); }
};

template <class Keys, class T>
using Each = typename Keys::template Of<T>;

template <class Keys, class T, class From>
FG_HD Each<Keys, T> each_as(From value) {
  return Keys::template to<T>(value);
}

}  // namespace falcongpu::falcon
