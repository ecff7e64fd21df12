// Finds a column's short cells straight from the cell ends.
#pragma once

#include <cstddef>

#include "format/csv/scanner.h"
#include "format/short_column.h"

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
};

/// The cells outlive it.
GatherCells gather_strided(Kind kind, const StridedCells& cells);

}  // namespace headrace::csv
