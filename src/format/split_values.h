// Several values in one cell.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/options.h"

namespace headrace {

/// The text of each value. A JSON null has none.
using CellParts = std::vector<std::optional<std::string>>;

/// An empty cell has no parts. Absent if the cell should be a JSON array and is not.
std::optional<CellParts> split_cell(std::string_view text, const SplitValues& split);

}  // namespace headrace
