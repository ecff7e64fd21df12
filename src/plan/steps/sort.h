#pragma once

#include <optional>

#include "plan/step.h"

namespace headrace {

/// A stable sort of all rows.
struct Sort {
  explicit Sort(std::vector<SortKey> by) : keys(std::move(by)) {}

  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top;

  std::string describe(const ColumnCatalog& columns) const;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures);
  InputNeed need(std::size_t /*input*/) const {
    return {Need::Ranges, column_ids(keys), Buffering::Blocks};
  }
  static bool can_fail() { return false; }
};

}  // namespace headrace
