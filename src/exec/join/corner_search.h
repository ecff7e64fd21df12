// Many binary searches at once, each among the sorted values of one key.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "column/column.h"
#include "cxl/expr.h"

namespace headrace {

/// A search among the slots of one key. Slots hold the build rows key by key.
struct SlotSearch {
  Row first = 0;
  Row next = 0;  ///< Slots before this one have been given.
  Row end = 0;
  /// For each bound, the least rank that does not pass.
  Row corner[2] = {0, 1};
  bool is_long = false;  ///< The walk found too many points, so the tree is used.

  bool done() const { return next == end; }
};

/// Whether `driver op build` holds for small build values, and so for large ones of the driver.
inline bool small_values_pass(cxl::Op op) {
  return op == cxl::Op::Greater || op == cxl::Op::GreaterOrEqual;
}

template <class T>
bool less(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, Value>) {
    return std::is_lt(compare(a, b));
  } else {
    return a < b;
  }
}

/// Binary searches without branches. Several go in step, so that their cache misses overlap.
template <class T, class Passes>
void find_corners(const T* build, const T* driver, std::size_t axis, std::span<SlotSearch> searches,
                  Passes passes) {
  constexpr std::size_t kLanes = 16;
  for (std::size_t row = 0; row < searches.size(); row += kLanes) {
    const std::size_t lanes = std::min(kLanes, searches.size() - row);
    std::array<Row, kLanes> rank{};
    std::array<Row, kLanes> left{};
    Row most = 0;
    for (std::size_t i = 0; i < lanes; ++i) {
      rank[i] = searches[row + i].first;
      left[i] = searches[row + i].end - rank[i];
      most = std::max(most, left[i]);
    }
    for (; most > 0; most /= 2) {
      for (std::size_t i = 0; i < lanes; ++i) {
        if (left[i] == 0) continue;
        const Row half = left[i] / 2;
        rank[i] += (left[i] - half) * Row{passes(driver[row + i], build[rank[i] + half])};
        left[i] = half;
      }
    }
    for (std::size_t i = 0; i < lanes; ++i) searches[row + i].corner[axis] = rank[i];
  }
}

}  // namespace headrace
