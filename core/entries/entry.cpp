#include "core/entries/entry.hpp"

#include <algorithm>
#include <numeric>

namespace falcongpu {

std::vector<std::size_t> order_by_name(const Entries& entries) {
  if (std::ranges::is_sorted(entries, {}, &Entry::name)) return {};
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&entries](std::size_t place) { return entries[place].name(); });
  return order;
}

}  // namespace falcongpu
