#pragma once

#include <cstdint>

#include "plan/step.h"

namespace headrace {

/// Keeps the first rows, in row sequence.
struct Limit {
  explicit Limit(std::uint64_t count) : rows(count) {}

  std::uint64_t rows;
  /// Nothing else needs what its stage reads after the last of them, so the stage may stop there.
  bool stops_read = false;
};

}  // namespace headrace
