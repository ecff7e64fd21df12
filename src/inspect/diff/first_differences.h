#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "inspect/diff/diff.h"

namespace headrace::comparison {

/// Keeps the differences with the lowest rows, in whatever order they are found.
class FirstDifferences {
 public:
  explicit FirstDifferences(std::size_t most) : most_(most) {}

  /// The difference to fill in, or null if `row` is not among the first so far.
  Difference* admit(std::uint64_t row) {
    if (by_row_.size() >= most_) {
      if (by_row_.empty() || by_row_.rbegin()->first < row) return nullptr;
      by_row_.erase(std::prev(by_row_.end()));
    }
    return &(by_row_[row] = {.row = row});
  }

  /// Adds them to `all`, and leaves that sorted by row.
  void move_into(std::vector<Difference>& all) {
    for (auto& [row, difference] : by_row_) all.push_back(std::move(difference));
    by_row_.clear();
    std::ranges::stable_sort(all, {}, &Difference::row);
  }

 private:
  std::size_t most_;
  std::map<std::uint64_t, Difference> by_row_;
};

}  // namespace headrace::comparison
