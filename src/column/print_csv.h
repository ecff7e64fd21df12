#pragma once

#include <string>
#include <string_view>

#include "base/buffer.h"

namespace headrace {

/// Appends one cell, in quotes if it holds the delimiter, a quote, CR or LF. `text` needs no
/// padding.
void append_csv_cell(std::string_view text, char delimiter, ByteWriter& out);

/// Removes from `line` the first of such cells, and its delimiter. Returns its text.
std::string take_csv_cell(std::string_view& line, char delimiter);

}  // namespace headrace
