#pragma once

#include "plan/step.h"

namespace headrace {

/// Adds each row's position in row sequence, by which its dead letter would be ordered.
struct Number final : Operation {
  explicit Number(ColumnId into) : position(into) {}

  ColumnId position;

  std::string describe(const ColumnCatalog& /*columns*/) const override { return "number rows"; }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) override {
    ColumnSet needs = wanted;
    needs.erase(position);
    return {needs};
  }
};

}  // namespace headrace
