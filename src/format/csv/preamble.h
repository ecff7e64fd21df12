// What stands before a CSV file's first row: a `sep=` line, a title, comments.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/byte_source.h"
#include "format/csv/scanner.h"
#include "format/table_layout.h"

namespace headrace::csv {

/// Comments, and spaces after delimiters, are removed before the scanner sees a file, as both would
/// hide where quotes open. Neither is removed inside a quoted cell.
struct Prefilter {
  /// What the lines to leave out start with, if anything.
  std::string comment;
  bool space_after_delimiter = false;
  /// If any, it is replaced by `kStandIn`.
  std::string long_delimiter = {};

  bool empty() const { return comment.empty() && !space_after_delimiter && long_delimiter.empty(); }
};

/// `bytes` themselves if there is nothing to remove.
std::unique_ptr<ByteSource> prefiltered(Prefilter prefilter, std::unique_ptr<ByteSource> bytes,
                                        Syntax syntax);

/// `bytes` themselves, unless the options have a `long_delimiter`. Comments then go too.
std::unique_ptr<ByteSource> with_short_delimiter(std::unique_ptr<ByteSource> bytes,
                                                 const SourceOptions& options, std::string comment);

/// One line end. Python's `csv` writes it on Windows to a file that is open as text.
inline constexpr std::string_view kDoubledCrLf = "\r\r\n";

struct FirstRow {
  /// None if the file has only blank lines, and never more than one past `kMaxColumns`.
  std::vector<std::string> cells;
  std::size_t bytes = 0;
  /// The first cell with a stray quote, as written.
  std::optional<std::string> stray = {};
};

/// The row at the front of padded `text`, if it ends there. `state` is that at the end of the text.
std::optional<FirstRow> first_row_in(std::string_view text, Syntax syntax, ScanState& state);

/// Consumes all before the header, or without one, before the first row. Unless the options say
/// otherwise, the header is the line, and the delimiter the one, that show the declared columns.
/// Raises if a line above that header could be data.
Syntax skip_preamble(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                     const ReadRequest& request);

/// From the header on. A space belongs to the delimiter if the header and the first row have it
/// after each.
Prefilter choose_prefilter(ByteSource& bytes, Syntax syntax, const InputFile& file,
                           const ReadRequest& request);

}  // namespace headrace::csv
