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
};

}  // namespace headrace
