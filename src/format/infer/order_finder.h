// Finds one or two columns by which rows are sorted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "column/column.h"
#include "format/infer/infer.h"

namespace headrace::infer {

/// Only scalar columns that are not nullable are tried.
class OrderFinder {
 public:
  explicit OrderFinder(std::span<const ColumnSpec> columns);

  void add(std::span<const Column> columns, Rows rows);
  /// Of several, one that ascends, and then the leftmost.
  std::vector<SortedBy> order() const;

 private:
  /// How a column's values have moved from one row to the next, as bits.
  using Moves = std::uint8_t;
  struct Key {
    std::size_t column = 0;
    Moves moves = 0;
    /// For each key, its moves where this one stayed the same.
    std::vector<Moves> within_ties;
    Value last;

    bool may_lead() const;
  };

  std::vector<Key> keys_;
  std::uint64_t rows_ = 0;
};

}  // namespace headrace::infer
