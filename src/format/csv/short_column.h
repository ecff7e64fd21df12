// A typed column straight from the cell ends, without making a view of each cell.
#pragma once

#include <cstddef>
#include <vector>

#include "column/column.h"
#include "format/csv/scanner.h"

namespace headrace::csv {

/// One column of rows that each have `stride` cells.
struct StridedCells {
  const char* text;
  /// The end of the first row's cell. That of the cell before is at -1.
  const CellEnd* ends;
  std::size_t stride;
  std::size_t rows;
  bool starts_row;
  Syntax syntax;
  /// Whether a number such as `007` must be left to the parser.
  bool misses_padded = false;
};

/// Reads what `read_short_cells` can into `values`, or only checks it if that is null. Returns the
/// other rows: all that remain, once most turn out to be missed.
std::vector<Row> read_short_column(Kind kind, const StridedCells& cells, bool empty_is_null,
                                   Column* values);

}  // namespace headrace::csv
