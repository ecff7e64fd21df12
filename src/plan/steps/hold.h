#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps rows until their reader is ready for them.
struct Hold final : Operation {
  explicit Hold(std::string_view when) : until(when) {}

  std::string_view until;  ///< Must be a literal.

  std::string describe(const ColumnCatalog& /*columns*/) const override {
    return "hold rows until " + std::string(until);
  }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) override {
    return {wanted};
  }
  bool streams(std::size_t /*input*/) const override { return false; }
  bool holds_rows() const override { return true; }
};

}  // namespace headrace
