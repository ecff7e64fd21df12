#pragma once

#include "plan/step.h"

namespace headrace {

/// Adds each row's position in row sequence, by which its dead letter would be ordered.
struct Number {
  explicit Number(ColumnId into) : position(into) {}

  ColumnId position;
};

}  // namespace headrace
