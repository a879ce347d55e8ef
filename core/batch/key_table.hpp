// A ring's keys parted by degree, since a batch has one degree. Ed25519 keys go in no batch.
#pragma once

#include "core/keys/key.hpp"

namespace falcongpu {

template <class Key>
struct KeyTable {
  PerDegree<std::vector<const Key*>> by_degree;
  std::vector<u32> place;  // of each of the ring's keys, among those of its degree

  explicit KeyTable(const KeyRing<Key>& ring) {
    for (const Key& key : ring) {
      place.push_back(static_cast<u32>(by_degree[key.degree()].size()));
      if (key.algorithm().is_falcon()) by_degree[key.degree()].push_back(&key);
    }
  }
};

}  // namespace falcongpu
