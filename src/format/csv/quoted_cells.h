// Quotes and escapes, a byte at a time: what is too rare for the scanner's loops.
#pragma once

#include <cstddef>
#include <string_view>

#include "format/csv/scanner.h"

namespace headrace::csv {

/// How to read a file whose quotes fail a row.
inline constexpr std::string_view kQuoteHelp =
    "if quotes are plain text in this file, set `quote_char: none`; if a sign such as `\\` "
    "protects them, set `escape_char`";

/// Writes a cell's text, which is no longer than the cell as written, and returns its end.
char* unquote(std::string_view written, Syntax syntax, char* out);

/// The offset of the quote that closes the one at `open`, or else the text's size.
std::size_t closing_quote(std::string_view text, std::size_t open, Syntax syntax);

/// Whether the cell starts with a quote that does not close as its last byte.
bool has_stray_quote(std::string_view written, Syntax syntax);

/// As `scan` from the start of a row, but a quote that a stray closes on a later line is taken
/// never to have closed. Its row ends with its own line, and the lines after that are rows again.
ScanResult scan_rows(const char* text, std::size_t from, std::size_t to, Syntax syntax,
                     CellEnd* ends);

}  // namespace headrace::csv
