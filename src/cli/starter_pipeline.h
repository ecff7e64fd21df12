// The pipeline file that `headrace init` prints.
#pragma once

#include <string>
#include <string_view>

#include "format/infer/infer.h"

namespace headrace::cli {

/// Reads `path` as `found` says, and writes every row to a file that is not the input.
std::string starter_pipeline(std::string_view path, const infer::Inference& found);

}  // namespace headrace::cli
