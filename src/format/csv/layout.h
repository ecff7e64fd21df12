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
};

/// Consumes the header, if the file has one.
Layout read_layout(ByteSource& bytes, Syntax syntax, const InputFile& file,
                   const ReadRequest& request);

/// Raises the Error for a row that does not end: in the file, or else within `kMaxRowBytes`. Row 0
/// is the header.
[[noreturn]] void raise_endless_row(const Layout& layout, std::uint64_t row, std::string_view text,
                                    bool in_quotes);

}  // namespace headrace::csv
