// What a CSV file's start says of its rows, and how scanned rows become blocks by that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "format/byte_source.h"
#include "format/csv/scanner.h"
#include "format/table_layout.h"

namespace headrace::csv {

struct Layout : TableLayout {
  Syntax syntax = {};
  bool pads_short_rows = false;
  /// The rows, but not the header, end in a delimiter. The empty cell after it is not in `width`.
  bool has_trailing_delimiter = false;
  /// Comments or spaces were taken out before the scan.
  bool is_prefiltered = false;
  /// What `kStandIn` stands for, if that is the delimiter.
  std::string long_delimiter = {};

  bool blank_lines_are_rows() const { return width == 1 && !has_trailing_delimiter; }
};

/// Consumes the header, if the file has one.
Layout read_layout(ByteSource& bytes, Syntax syntax, const InputFile& file,
                   const ReadRequest& request);

/// Raises the Error for a row that does not end: in the file, or else within `kMaxRowBytes`. Row 0
/// is the header.
[[noreturn]] void raise_endless_row(const Layout& layout, std::uint64_t row, std::string_view text,
                                    bool in_quotes);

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
