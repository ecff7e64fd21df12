#pragma once

#include "plan/step.h"

namespace headrace {

/// Stands after a Source whose rows fail together, and dead-letters the rest of each group in which
/// an earlier attempt saw a row fail. Rows of one key are neighbours here.
struct Gate {
  /// The correlation key. Without one, a group is a file.
  std::vector<Field> key;
};

}  // namespace headrace
