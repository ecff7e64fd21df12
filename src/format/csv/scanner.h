// Finds where the cells of CSV text end, 64 bytes at a time.
//
// A quote opens a cell only as its first byte, and is plain text elsewhere. Inside, two quotes
// stand for one, and text after the closing quote joins the cell. Any run of CR and LF outside
// quotes is one line end, so CRLF and blank lines need no further thought.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace headrace::csv {

struct Syntax {
  char delimiter = ',';
  char quote = '"';
};

constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/// The offset of the delimiter or line end that follows a cell, perhaps with `kNeedsUnquoting`.
using CellEnd = std::uint32_t;
/// Marks a cell whose text is not simply what stands between its quotes.
inline constexpr CellEnd kNeedsUnquoting = CellEnd{1} << 31;
constexpr std::uint32_t offset_of(CellEnd end) { return end & ~kNeedsUnquoting; }

/// What the bytes so far mean for the next one. By default, a row starts.
struct ScanState {
  bool in_quotes = false;
  bool quote_may_open = true;
  bool after_line_end = true;
};

struct ScanResult {
  std::size_t cells = 0;
  std::size_t rows = 0;
  ScanState state;
};

/// `scan` may write this many entries more than it finds cells.
inline constexpr std::size_t kScanSlack = 16;

/// Writes to `ends` the end of each cell that ends in `text[from, to)`. The text is padded. Marks
/// are right only for cells that start in that range.
ScanResult scan(const char* text, std::size_t from, std::size_t to, Syntax syntax, ScanState state,
                CellEnd* ends);

/// An offset just after a line end that is probably outside quotes, in text that starts anywhere.
std::optional<std::size_t> guess_row_start(std::string_view text, Syntax syntax);

/// Writes a cell's text, which is no longer than the cell as written, and returns its end.
char* unquote(std::string_view written, char quote, char* out);

}  // namespace headrace::csv
