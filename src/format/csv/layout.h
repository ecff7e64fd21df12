// Which cell of a file's rows holds which column.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "format/byte_source.h"
#include "format/column_parser.h"
#include "format/csv/scanner.h"
#include "format/reader.h"

namespace headrace::csv {

struct Layout {
  struct Declared {
    ColumnParser parser;
    std::optional<std::size_t> cell;
    /// An empty cell is null if it is bare, and the empty string if it is quoted.
    bool is_nullable_text = false;
    /// For a row that needs the column, if the file has none.
    std::string why_missing = {};
  };
  struct Undeclared {
    std::string name;
    std::size_t cell = 0;
  };

  std::string file_name;
  Syntax syntax;
  /// The cells in a row.
  std::size_t width = 0;
  std::vector<Declared> declared;
  std::vector<Undeclared> undeclared;
  /// For each of `ReadRequest::folder_keys`, its cell if the file has one.
  std::vector<std::optional<std::size_t>> key_cells = {};
  bool pads_short_rows = false;
  /// The rows, but not the header, end in a delimiter. The empty cell after it is not in `width`.
  bool has_trailing_delimiter = false;
  /// Comments or spaces were taken out before the scan.
  bool is_prefiltered = false;

  bool blank_lines_are_rows() const { return width == 1 && !has_trailing_delimiter; }
  std::vector<std::string> undeclared_names() const;
};

/// Consumes the header, if the file has one.
Layout read_layout(ByteSource& bytes, Syntax syntax, const InputFile& file,
                   const ReadRequest& request);

/// Raises the Error for a row that does not end: in the file, or else within `kMaxRowBytes`. Row 0
/// is the header.
[[noreturn]] void raise_endless_row(const Layout& layout, std::uint64_t row, std::string_view text,
                                    bool in_quotes);

}  // namespace headrace::csv
