#pragma once

#include "plan/step.h"

namespace headrace {

/// All rows of the first input, then all of the second, and so on.
struct Merge {
  struct Output {
    ColumnId id{};
    std::vector<ColumnId> from;  ///< For each input, its column of the same kind.
  };

  std::size_t input_count = 0;
  std::vector<Output> outputs;

  std::string describe(const ColumnCatalog& columns) const;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures);
  static InputNeed need(std::size_t /*input*/) { return {}; }
  static bool can_fail() { return false; }
};

}  // namespace headrace
