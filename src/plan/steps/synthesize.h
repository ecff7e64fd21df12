#pragma once

#include "plan/step.h"

namespace headrace {

/// Follows each row with a new one for each rule that it triggers. Columns that are not among
/// `outputs` are the same in all of them.
struct Synthesize {
  struct Output {
    ColumnId id{};
    /// Its column, all of one kind, for the original row and then for each rule's.
    std::vector<ColumnId> from;
  };

  /// For each rule, a Bool column.
  std::vector<ColumnId> triggers;
  std::vector<Output> outputs;
};

}  // namespace headrace
