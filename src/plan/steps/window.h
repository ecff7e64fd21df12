// Steps over rows whose groups are neighbours. Windows, Cull and Reshape are made of them.
#pragma once

#include "cxl/calls.h"
#include "plan/step.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// Adds to each row values that depend on its group. Rows come with each group together and in
/// `order`, and leave as they came.
struct Window {
  /// A value that depends on the row's place in its group.
  struct Running {
    cxl::WindowFunction function{};
    std::optional<Field> arg;
    std::int64_t offset = 0;
    Field result;
    Span span;
  };

  std::vector<ColumnId> keys;
  std::vector<SortKey> order;
  /// Of the whole group.
  std::vector<Total> totals;
  /// Those of the totals' results, all arrays, that keep each value only once.
  ColumnSet without_repeats;
  std::vector<Running> running;
  /// An Int column for its own use.
  ColumnId place{};

  std::string describe(const ColumnCatalog& columns) const;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures);
  bool can_fail() const;
  InputNeed need(std::size_t /*input*/) const { return {Need::Runs, keys, Buffering::Holds}; }
};

/// A stable sort by `keys` within each group, for rows that come sorted by `groups`.
struct SortWithinGroups {
  std::vector<SortKey> groups;
  std::vector<SortKey> keys;

  std::string describe(const ColumnCatalog& columns) const;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures);
  InputNeed need(std::size_t /*input*/) const {
    return {Need::Runs, column_ids(groups), Buffering::Holds};
  }
  static bool can_fail() { return false; }
};

}  // namespace headrace
