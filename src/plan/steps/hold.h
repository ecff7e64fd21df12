#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps rows until their reader is ready for them.
struct Hold {
  explicit Hold(std::string_view when) : until(when) {}

  std::string_view until;  ///< Must be a literal.

  std::string describe(const ColumnCatalog& /*columns*/) const {
    return "hold rows until " + std::string(until);
  }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
    return {wanted};
  }
  static InputNeed need(std::size_t /*input*/) { return {Need::AnyRows, {}, Buffering::Blocks}; }
  static bool can_fail() { return false; }
};

}  // namespace headrace
