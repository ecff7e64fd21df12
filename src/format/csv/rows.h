// From the cell ends that the scanner found to blocks of rows.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/buffer.h"
#include "format/csv/layout.h"
#include "format/csv/scanner.h"
#include "format/reader.h"

namespace headrace::csv {

/// Whole rows, whose place in the file is known.
struct ScannedRows {
  Buffer text;
  /// The offset before the first row, then the end of each cell.
  std::span<const CellEnd> ends;
  std::size_t count = 0;
  std::uint64_t rows_before = 0;
  bool has_strays = false;
};

void for_each_block(ScannedRows rows, const Layout& layout, std::size_t batch_rows,
                    const std::function<void(RowBlock&)>& on_block);

}  // namespace headrace::csv
