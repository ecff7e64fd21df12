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

    bool can_fail() const {
      return function == cxl::WindowFunction::CumulativeSum && result.type.kind != Kind::Float;
    }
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
};

/// A stable sort by `keys` within each group, for rows that come sorted by `groups`.
struct SortWithinGroups {
  std::vector<SortKey> groups;
  std::vector<SortKey> keys;
};

}  // namespace headrace
