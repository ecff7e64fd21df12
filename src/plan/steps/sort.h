#pragma once

#include <optional>

#include "plan/step.h"

namespace headrace {

/// A stable sort of all rows.
struct Sort final : Operation {
  explicit Sort(std::vector<SortKey> by) : keys(std::move(by)) {}

  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top;

  std::string describe(const ColumnCatalog& columns) const override;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures) override;
  bool streams(std::size_t /*input*/) const override { return false; }
  bool holds_rows() const override { return true; }
  std::optional<Crossing> crossing(std::size_t input) const override;
};

}  // namespace headrace
