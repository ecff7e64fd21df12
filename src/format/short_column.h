// A typed column straight from a file's bytes, without making a view of each cell.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "format/column_parser.h"
#include "format/short_cells.h"

namespace headrace {

/// Puts the cells of `count` rows from `first` on in a run.
using GatherCells = std::function<void(std::size_t first, std::size_t count, ShortCells& run)>;

/// Reads what `read_short_cells` can into `values`, or only checks it if that is null. Returns the
/// other rows: all that remain, once most turn out to be missed.
std::vector<Row> read_short_column(Kind kind, const ColumnParser& parser, std::size_t rows,
                                   const GatherCells& gather, Column* values);

}  // namespace headrace
