#pragma once

#include "plan/step.h"

namespace headrace {

/// Keeps rows until their reader is ready for them.
struct Hold {
  explicit Hold(std::string_view when) : until(when) {}

  std::string_view until;  ///< Must be a literal.
};

}  // namespace headrace
