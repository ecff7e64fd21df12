#pragma once

#include "plan/step.h"

namespace headrace {

/// Adds each row's position in row sequence, by which its dead letter would be ordered.
struct Number {
  explicit Number(ColumnId into) : position(into) {}

  ColumnId position;

  std::string describe(const ColumnCatalog& /*columns*/) const { return "number rows"; }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
    ColumnSet needs = wanted;
    needs.erase(position);
    return {needs};
  }
  static InputNeed need(std::size_t /*input*/) { return {}; }
  static bool can_fail() { return false; }
};

}  // namespace headrace
