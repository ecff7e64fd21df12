// Finds where the cells of CSV text end, 64 bytes at a time.
//
// A quote opens a cell only as its first byte, and is plain text elsewhere. Inside, two quotes
// stand for one. A closing quote with more text after it is a stray: that text joins the cell, and
// the row fails later. Any run of CR and LF outside quotes is one line end, so CRLF and blank lines
// need no further thought.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "format/csv/options.h"

namespace headrace::csv {

constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

struct Syntax {
  char delimiter = ',';
  char quote = '"';
  std::optional<char> escape = {};

  bool is_quote(char byte) const { return byte == quote && quote != kNoQuote; }
  bool separates(char byte) const { return byte == delimiter || is_line_end(byte); }
};

/// The offset of the delimiter or line end that follows a cell, perhaps with `kNeedsUnquoting`.
using CellEnd = std::uint32_t;
/// Marks a cell whose text is not simply what stands between its quotes, escapes apart.
inline constexpr CellEnd kNeedsUnquoting = CellEnd{1} << 31;
constexpr std::uint32_t offset_of(CellEnd end) { return end & ~kNeedsUnquoting; }

/// Whether the row with these cell ends has one cell more than `width`, with no byte in it.
constexpr bool ends_in_surplus_cell(std::span<const CellEnd> row, std::size_t width) {
  return row.size() == width + 1 && offset_of(row[width]) == offset_of(row[width - 1]) + 1;
}

/// What the bytes so far mean for the next one. By default, a row starts.
struct ScanState {
  bool in_quotes = false;
  bool quote_may_open = true;
  bool after_line_end = true;
  bool after_closing = false;
  bool after_escape = false;
};

struct ScanResult {
  std::size_t cells = 0;
  std::size_t rows = 0;
  ScanState state;
  bool has_strays = false;
};

/// `scan` may write this many entries more than it finds cells.
inline constexpr std::size_t kScanSlack = 16;

/// Writes to `ends` the end of each cell that ends in `text[from, to)`. The text is padded. Marks
/// are right only for cells that start in that range.
ScanResult scan(const char* text, std::size_t from, std::size_t to, Syntax syntax, ScanState state,
                CellEnd* ends);

/// An offset just after a line end that is probably outside quotes, in text that starts anywhere.
std::optional<std::size_t> guess_row_start(std::string_view text, Syntax syntax);

// Quotes and escapes, a byte at a time: what is too rare for the scanner's loops.

/// How to read a file whose quotes fail a row.
inline constexpr std::string_view kQuoteHelp =
    "if quotes are plain text in this file, set `quote_char: none`; if a sign such as `\\` "
    "protects them, set `escape_char`";

/// Writes a cell's text, which is no longer than the cell as written, and returns its end.
char* unquote(std::string_view written, Syntax syntax, char* out);
/// Copies padded text to padded room, with one quote for each pair. Returns the end, or null if a
/// quote stands alone.
char* halve_quotes(std::string_view text, char quote, char* out);

/// The offset of the quote that closes the one at `open`, or else the text's size.
std::size_t closing_quote(std::string_view text, std::size_t open, Syntax syntax);

/// Whether the cell starts with a quote that does not close as its last byte.
bool has_stray_quote(std::string_view written, Syntax syntax);

/// As `scan` from the start of a row, but a quote that a stray closes on a later line is taken
/// never to have closed. Its row ends with its own line, and the lines after that are rows again.
ScanResult scan_rows(const char* text, std::size_t from, std::size_t to, Syntax syntax,
                     CellEnd* ends);

}  // namespace headrace::csv
