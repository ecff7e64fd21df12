// Checking JSON text, which `column/json_text.h` may then walk through.
#pragma once

#include <cstddef>

#include "cxl/functions/overload.h"

namespace headrace::cxl {

struct CheckedJson {
  Text text;  ///< Without the white space around it.
  std::size_t values = 0;
};

/// One value, as a JSON Source takes it: `NaN` and `Infinity` are numbers, a number must be in a
/// float's range, and the depth is limited.
Checked<CheckedJson> check_json(Text text);

}  // namespace headrace::cxl
