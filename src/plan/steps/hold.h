#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps rows until their reader is ready for them.
struct Hold final : Operation {
  std::string describe(const ColumnCatalog& /*columns*/) const override {
    return "hold rows until the earlier inputs have ended";
  }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) override {
    return {wanted};
  }
  bool streams(std::size_t /*input*/) const override { return false; }
  bool holds_rows() const override { return true; }
};

}  // namespace headrace
