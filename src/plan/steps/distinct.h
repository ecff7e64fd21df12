#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps the first row of each key. Nulls are equal.
struct Distinct final : Operation {
  explicit Distinct(std::vector<ColumnId> by) : keys(std::move(by)) {}

  std::vector<ColumnId> keys;
  /// Rows with equal keys are neighbours, so only the last key need be held.
  bool grouped = false;

  std::string describe(const ColumnCatalog& columns) const override;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures) override;
  bool holds_rows() const override { return !grouped; }
  std::optional<Crossing> crossing(std::size_t input) const override;
};

}  // namespace headrace
