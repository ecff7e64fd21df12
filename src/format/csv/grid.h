// Giving each row the same number of cells, and failing those whose shape is wrong.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "column/row_failures.h"
#include "format/csv/layout.h"
#include "format/csv/rows.h"

namespace headrace::csv {

/// Rows with the same number of cell ends each, so that a column is found by a stride.
struct Grid {
  const CellEnd* ends;  ///< The offset before the first row is at -1.
  std::size_t rows;
  /// The rows with a stray quote, or with too few or too many cells.
  std::vector<RowFailure> faults = {};
};

/// Whether the ends are a Grid as they stand, with no fault.
bool is_regular(const ScannedRows& rows, const Layout& layout);

/// Copies the ends of the next rows to `ends`, moving `next` past them. A short row is filled with
/// empty cells, and the last cell of a long one takes all the rest.
Grid make_regular(const char* text, const CellEnd*& next, std::size_t rows, const Layout& layout,
                  std::vector<CellEnd>& ends);

/// The cell that ends at `end`, as written. The end before it is at -1.
inline std::string_view written_cell(const char* text, const CellEnd* end) {
  const char* const last = text + offset_of(*end);
  // A cell that pads a row ends where the one before does.
  const char* first = std::min(text + offset_of(end[-1]) + 1, last);
  while (first != last && is_line_end(*first)) ++first;
  return {first, last};
}

}  // namespace headrace::csv
