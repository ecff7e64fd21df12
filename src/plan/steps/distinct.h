#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps the first row of each key. Nulls are equal.
struct Distinct {
  explicit Distinct(std::vector<ColumnId> by) : keys(std::move(by)) {}

  std::vector<ColumnId> keys;
  /// Rows with equal keys are neighbours, so only the last key need be held.
  bool grouped = false;

  std::string describe(const ColumnCatalog& columns) const;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures);
  InputNeed need(std::size_t /*input*/) const {
    return grouped ? InputNeed{Need::Runs, keys} : InputNeed{Need::Groups, keys, Buffering::Holds};
  }
  static bool can_fail() { return false; }
};

}  // namespace headrace
