// What the start of a JSON file shows: its shape, or the array in which a wrapper holds the rows.
#pragma once

#include <string_view>

#include "format/infer/infer.h"

namespace headrace::infer {

/// Gives the options, without columns. A lone object is taken for a wrapper if it `may_wrap` and
/// holds an array of objects.
Inference read_json_start(std::string_view start, bool may_wrap);

}  // namespace headrace::infer
