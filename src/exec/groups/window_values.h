// A window's values: totals, which are the same for all rows of a group, and running values, which
// depend on the rows before a row (numbers and ranks).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "column/row_failures.h"
#include "exec/aggregate/bag.h"
#include "exec/aggregate/totals.h"
#include "exec/groups/group_cutter.h"
#include "exec/hash/key_table.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// The totals of some groups, to be handed to each of their rows. The rows of a group share its
/// arrays and its text.
class GroupTotals {
 public:
  /// A window's totals, in two lists by how they are computed.
  struct Calls {
    explicit Calls(const Window& window);

    std::vector<Total> folded;
    std::vector<Total> without_repeats;
    ColumnId place;
  };

  /// `calls` and `space` must outlast it.
  GroupTotals(const Calls& calls, const ValueSpace& space, std::size_t groups);

  /// Takes all the groups, or the next rows of the only one.
  void add(Groups groups);
  void finish();
  /// The first group known to have an array that cannot be held.
  std::optional<Row> too_large() const { return too_large_; }

  /// Gives each row its group's results. The rows are some that `add` has taken.
  void broadcast_to(Groups& groups, RowFailures& failures) const;
  /// For each group, the bytes that its results add to one of its rows.
  const std::vector<std::size_t>& weights() const { return weights_; }

 private:
  const Calls& calls_;
  const ValueSpace& space_;
  Totals totals_;
  /// For each of `Calls::without_repeats`, the pairs of a group and a value.
  std::vector<KeyTable> distinct_;
  std::int64_t rows_ = 0;
  std::optional<Row> too_large_;

  Batch results_;
  RowFailures failures_;
  std::vector<std::size_t> weights_;
};

/// Takes batches in sequence. The first group of each continues the last group of the one before.
class RunningValues {
 public:
  explicit RunningValues(const Window& window) : window_(window) {}

  /// Sets every result of `Window::running`.
  void add_to(Groups& groups);

 private:
  /// Each row's number, rank and dense rank.
  std::vector<Column> ranks(const Groups& groups);

  const Window& window_;
  std::int64_t number_ = 0;
  std::int64_t rank_ = 0;
  std::int64_t dense_rank_ = 0;
  Batch last_row_;
};

}  // namespace headrace
