// What the first rows of a CSV file show: its delimiter, title lines, comments and header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/infer/infer.h"

namespace headrace::infer {

/// Gives the options, and a String column for each cell of a row. `start` is UTF-8, and unless it
/// `is_all` its last row may be cut short.
Inference read_csv_start(std::string_view start, bool is_all);

/// The same, where `given` says whether there is a header, and what else it sets holds too.
ReadOptions read_csv_header(std::string_view start, bool is_all, const ReadOptions& given);

}  // namespace headrace::infer
