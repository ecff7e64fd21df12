// The running totals of groups that the caller numbers from 0. It needs no plan, so windows
// and Cull rules can use it as the Aggregate does.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "column/batch.h"
#include "column/row_failures.h"
#include "exec/aggregate/accumulator.h"
#include "exec/batch_bytes.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// Used by one thread at a time. Batches hold the totals' arguments and, if a total
/// `needs_positions`, the Int column `position`. A quantile takes no `any` argument.
class Totals {
 public:
  Totals() = default;
  /// `totals` and `space` must outlast it. Without a space, it can only be measured.
  Totals(std::span<const Total> totals, ColumnId position, const ValueSpace* space = nullptr);

  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  /// Brings the states into the cache, for the next `add` or `merge`.
  void warm();
  /// Adds empty groups, to make `size` in all.
  void grow(std::size_t size);
  /// Drops all groups, and keeps the room for as many.
  void reset();
  /// Also frees the room, unless it is small.
  void clear();

  /// Adds each row to its group. If positions rise, `first_rows` may be some rows among which is
  /// the first of each group.
  void add(const Batch& rows, Rows groups, Rows first_rows = {});
  /// Adds the rows before `ends[0]` to group `first`, those from there to `ends[1]` to the next
  /// group, and so on.
  void add_runs(const Batch& rows, std::size_t first, Rows ends);

  // Each group is either saved or finished, once. `out` has a row for each, from `first`.

  /// Sets each total's `state` column.
  void save(std::size_t first, Batch& out) const;
  /// Adds each row's saved states to its group. A saved row is merged only once.
  void merge(const Batch& saved, Rows groups);
  /// As in `Accumulator`, for groups that will all be finished.
  void finish_large_groups(Run& run);
  /// Sets each total's `result` column. Returns an Int column that is 0 where no total failed.
  Column finish(std::size_t first, Batch& out);

  /// The bytes that each group takes in a batch of states or results, apart from values that it
  /// keeps.
  std::size_t group_bytes() const { return stride_ + (slots_.size() * sizeof(Text)); }
  /// Cuts `groups` into ranges that each make one batch.
  std::vector<RowRange> batches(RowRange groups, const Run& run) const;

 private:
  /// One total, and where its state lies among those of a group.
  struct Slot {
    const Total* total;
    std::unique_ptr<Accumulator> accumulator;
    std::size_t offset;
  };

  States states(const Slot& slot, std::size_t first = 0) const {
    return {states_.data() + (first * stride_) + slot.offset, stride_, size_ - first};
  }
  void prefetch(Rows groups);

  std::vector<Slot> slots_;
  ColumnId position_{};
  Buffer states_{0};
  std::size_t stride_ = 0;
  std::size_t size_ = 0;
  bool is_warm_ = false;
};

RowFailure failure_of(const Total& total, Fault fault, Row row);
/// The failures in a column from `Totals::finish`.
RowFailures failures_of(std::span<const Total> totals, const Column& faults);
/// The category of a failure that more memory would avoid. It must end the run.
inline constexpr std::string_view kGroupTooLarge = "group_too_large";

}  // namespace headrace
