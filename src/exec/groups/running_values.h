// The window values that depend on the rows before a row: numbers, ranks and cumulative sums.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "column/row_failures.h"
#include "exec/groups/group_cutter.h"
#include "plan/steps/window.h"

namespace headrace {

class RunningSum;

/// Takes batches in sequence. The first group of each continues the last group of the one before.
class RunningValues {
 public:
  explicit RunningValues(const Window& window);
  ~RunningValues();

  /// Sets every result of `Window::running` but those that shift.
  void add_to(Groups& groups, RowFailures& failures);

 private:
  /// Each row's number, rank and dense rank.
  std::vector<Column> ranks(const Groups& groups);

  const Window& window_;
  std::vector<std::unique_ptr<RunningSum>> sums_;  // One for each of `Window::running`, or null.
  std::int64_t number_ = 0;
  std::int64_t rank_ = 0;
  std::int64_t dense_rank_ = 0;
  Batch last_row_;
};

}  // namespace headrace
