#pragma once

#include <optional>

#include "plan/step.h"

namespace headrace {

/// A stable sort of all rows.
struct Sort {
  explicit Sort(std::vector<SortKey> by) : keys(std::move(by)) {}

  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top;
};

}  // namespace headrace
