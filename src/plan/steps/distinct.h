#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps the first row of each key. Nulls are equal.
struct Distinct {
  explicit Distinct(std::vector<ColumnId> by) : keys(std::move(by)) {}

  std::vector<ColumnId> keys;
  /// Rows with equal keys are neighbours, so only the last key need be held.
  bool grouped = false;
};

}  // namespace headrace
