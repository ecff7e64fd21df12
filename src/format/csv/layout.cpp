#include "format/csv/layout.h"

#include <algorithm>
#include <utility>

#include "format/adaptation.h"
#include "format/csv/options.h"
#include "format/csv/preamble.h"
#include "format/encoding.h"

namespace headrace::csv {
namespace {

using Names = std::vector<std::string>;

FirstRow peek_first_row(ByteSource& bytes, const Layout& layout, bool is_header) {
  for (std::size_t wanted = 1024;; wanted *= 4) {
    const std::string_view front = bytes.peek(wanted);
    const bool whole_file = front.size() < wanted;
    ByteWriter text;
    text.append(front);
    if (whole_file) text.append('\n');
    ScanState state;
    if (std::optional<FirstRow> row = first_row_in(text.view(), layout.syntax, state)) {
      // The next byte may be the LF of a CRLF.
      if (row->bytes == front.size() && !whole_file) continue;
      if (text.view().substr(row->bytes - 1).starts_with("\r\n")) ++row->bytes;
      row->bytes = std::min(row->bytes, front.size());
      return std::move(*row);
    }
    if (whole_file && !state.in_quotes) return {};
    if (whole_file || wanted >= kMaxRowBytes) {
      raise_endless_row(layout, is_header ? 0 : 1, front, state.in_quotes);
    }
  }
}

/// Whether most of the first rows have one more cell than `width`, which is empty.
bool has_trailing_delimiter(ByteSource& bytes, Syntax syntax, std::size_t width) {
  // The first look has often taken in this much already.
  for (std::size_t wanted = kFirstLook / 2;; wanted *= 4) {
    ByteWriter padded;
    padded.append(bytes.peek(wanted));
    const bool whole_file = padded.size() < wanted;
    if (whole_file) padded.append('\n');
    const char* const text = padded.view().data();
    const Buffer index((padded.size() + kScanSlack) * sizeof(CellEnd));
    const ScanResult found = scan_rows(text, 0, padded.size(), syntax, index.as<CellEnd>());
    if (found.rows == 0 && !whole_file && wanted < kMaxRowBytes) continue;
    std::size_t trailing = 0;
    const CellEnd* first = index.as<CellEnd>();
    for (const CellEnd& end : std::span(first, found.cells)) {
      if (!is_line_end(text[offset_of(end)])) continue;
      if (ends_in_surplus_cell({first, &end + 1}, width)) ++trailing;
      first = &end + 1;
    }
    return 2 * trailing > found.rows;
  }
}

Names header_names(FirstRow header, const Layout& layout) {
  if (header.stray) {
    file_error(layout.file_name,
               formatted("has a stray quote in its header: {}", printable(*header.stray)), "E500")
        .help(std::string(kQuoteHelp))
        .raise();
  }
  Names& cells = header.cells;
  if (cells.empty()) {
    file_error(layout.file_name, "is empty: it has no header line")
        .help("if the job may run without it, set `min_size: 1` and `files: {on_no_match: skip}`")
        .raise();
  }
  for (const std::string& name : cells) {
    if (!is_utf8(name)) {
      file_error(layout.file_name,
                 formatted("has a header that is not UTF-8: \"{}\"", printable(name)))
          .help(std::string(kEncodingHelp))
          .raise();
    }
  }
  return std::move(cells);
}

/// Whether rows that are read by position have as many spare cells as their folders have keys.
bool may_hold_keys(ByteSource& bytes, const ReadRequest& request, const Layout& layout) {
  const std::size_t keys = request.folder_keys.size();
  const std::size_t spare = layout.undeclared.size();
  if (keys == 0 || spare < keys) return false;
  const bool ends_empty = layout.undeclared.back().cell == layout.width - 1 && layout.width > 1 &&
                          has_trailing_delimiter(bytes, layout.syntax, layout.width - 1);
  if (!ends_empty) return spare == keys;
  // The empty cell follows a trailing delimiter, or else it is the last column's.
  const ColumnSpec& last = request.options.columns.back();
  const bool may_be_empty =
      may_be_missing(last) || (last.type.kind == Kind::String && !last.required);
  return spare == keys + 1 || (spare == keys && may_be_empty);
}

void check_holds_no_keys(ByteSource& bytes, const ReadRequest& request, const Layout& layout) {
  if (!request.options.has_header && may_hold_keys(bytes, request, layout)) {
    Diagnostic::error("E568",
                      formatted("{} is read by position, and may hold its folders' keys too",
                                printable(layout.file_name)))
        .help("if it does, set `partitioned: false`; if not, put the keys last in the schema")
        .exits(ExitCode::Io)
        .raise();
  }
}

}  // namespace

Layout read_layout(ByteSource& bytes, Syntax syntax, const InputFile& file,
                   const ReadRequest& request) {
  const ReadOptions& options = request.options;
  Layout layout{{file, request}, syntax, own(options).pads_short_rows};
  for (Layout::Declared& column : layout.declared)
    column.parser.set_file(file.name, syntax.delimiter);

  FirstRow first = peek_first_row(bytes, layout, options.has_header);
  if (first.cells.size() > kMaxColumns) {
    file_error(layout.file_name,
               formatted("has more than {}, the limit", counted(kMaxColumns, "column")))
        .help("check that its rows end in line breaks, and the Source's `delimiter`")
        .raise();
  }
  const bool is_empty = first.cells.empty();
  Names names;
  if (options.has_header) {
    bytes.skip(first.bytes);
    names = layout.bind_by_name(header_names(std::move(first), layout), request);
    layout.has_trailing_delimiter = has_trailing_delimiter(bytes, syntax, names.size());
  } else {
    names = layout.bind_by_position(first.cells.size(), layout.pads_short_rows, options);
  }
  if (is_empty) return layout;
  check_holds_no_keys(bytes, request, layout);
  layout.finish(names, request);
  return layout;
}

void raise_endless_row(const Layout& layout, std::uint64_t row, std::string_view text,
                       bool in_quotes) {
  constexpr std::size_t kShown = 80;
  const std::string place = row == 0 ? "its header" : formatted("row {}", Diagnostic::kRow);
  const bool too_long = text.size() >= kMaxRowBytes;
  const std::string what = too_long    ? formatted("has more than {} in {}, the limit for one row",
                                                   byte_size(kMaxRowBytes), place)
                           : in_quotes ? formatted("ends inside a quote that opens in {}", place)
                                       : formatted("ends with the `escape_char`, in {}", place);
  Diagnostic error = file_error(layout.file_name, what, "E502");
  error.on_row(row).note(formatted("the row starts: {}", printable(text, kShown)));
  if (in_quotes) error.help(formatted("close the quote; {}", kQuoteHelp));
  error.raise();
}

}  // namespace headrace::csv
