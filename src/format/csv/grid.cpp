#include "format/csv/grid.h"

#include <optional>
#include <ranges>
#include <utility>

#include "format/csv/quoted_cells.h"

namespace headrace::csv {
namespace {

/// The ends of one row's cells.
using RowEnds = std::span<const CellEnd>;

std::optional<RowFailure> stray_quote(const char* text, RowEnds row, const Layout& layout) {
  for (const CellEnd& end : row) {
    if ((end & kNeedsUnquoting) == 0) continue;
    const std::string_view cell = written_cell(text, &end);
    if (!has_stray_quote(cell, layout.syntax)) continue;
    // The prefilter took the lines in an open quote for text, and removed nothing from them.
    const bool is_open = closing_quote(cell, 0, layout.syntax) == cell.size();
    return RowFailure{
        .message = formatted(
            "{} {}; {}", is_open ? "a quote is not closed in" : "text follows the closing quote in",
            printable(cell), kQuoteHelp),
        .category = is_open && layout.is_prefiltered ? kHiddenRows : std::string_view()};
  }
  return std::nullopt;
}

std::optional<RowFailure> wrong_count(RowEnds row, const Layout& layout) {
  const std::size_t expected = layout.width + (layout.has_trailing_delimiter ? 1 : 0);
  const bool is_short = row.size() < expected;
  if (is_short && layout.pads_short_rows) return std::nullopt;
  if (layout.has_trailing_delimiter ? ends_in_surplus_cell(row, layout.width)
                                    : row.size() == expected) {
    return std::nullopt;
  }
  std::string message =
      formatted("the row has {}, and should have {}", counted(row.size(), "cell"), layout.width);
  if (layout.has_trailing_delimiter) message += " and then an empty one, as the first rows do";
  if (is_short) message += "; to read missing cells as empty, set `short_rows: pad`";
  return RowFailure{.message = std::move(message)};
}

/// Whether a later line of the row has the delimiters of a whole row.
bool may_hide_rows(const char* text, RowEnds row, const Layout& layout) {
  const char* const start = written_cell(text, row.data()).data();
  const std::string_view written(start, text + offset_of(row.back()));
  auto lines = written | std::views::chunk_by(
                             [](char a, char b) { return !is_line_end(a) || is_line_end(b); });
  return std::ranges::any_of(lines | std::views::drop(1), [&](const auto& line) {
    return std::cmp_greater_equal(std::ranges::count(line, layout.syntax.delimiter) + 1,
                                  layout.width);
  });
}

}  // namespace

bool is_regular(const ScannedRows& rows, const Layout& layout) {
  const std::size_t width = layout.width;
  if (rows.has_strays || layout.has_trailing_delimiter) return false;
  if (rows.ends.size() - 1 != rows.count * width) return false;
  // There are only as many line ends as rows, so if each is in its place no row is short or long.
  const char* const text = rows.text.data();
  for (std::size_t at = width; at < rows.ends.size(); at += width) {
    if (!is_line_end(text[offset_of(rows.ends[at])])) return false;
  }
  return true;
}

Grid make_regular(const char* text, const CellEnd*& next, std::size_t rows, const Layout& layout,
                  std::vector<CellEnd>& ends) {
  const std::size_t width = layout.width;
  std::vector<RowFailure> faults;
  ends.assign(1, next[-1]);
  for (Row row = 0; row < rows; ++row) {
    const CellEnd* const first = next;
    while (!is_line_end(text[offset_of(*next)])) ++next;
    const RowEnds cells(first, ++next);
    const bool takes_rest = cells.size() > width &&
                            !(layout.has_trailing_delimiter && ends_in_surplus_cell(cells, width));
    ends.insert(ends.end(), first,
                first + (takes_rest ? width - 1 : std::min(cells.size(), width)));
    ends.resize(1 + ((row + 1) * width), cells.back() | kNeedsUnquoting);

    std::optional<RowFailure> fault = stray_quote(text, cells, layout);
    if (!fault) fault = wrong_count(cells, layout);
    if (!fault) continue;
    fault->row = row;
    if (may_hide_rows(text, cells, layout)) {
      fault->category = kHiddenRows;
      fault->message =
          formatted("its quotes hold lines that could be rows, and {}", fault->message);
      if (!fault->message.ends_with(kQuoteHelp)) fault->message += formatted("; {}", kQuoteHelp);
    }
    faults.push_back(*std::move(fault));
  }
  return {ends.data() + 1, rows, std::move(faults)};
}

}  // namespace headrace::csv
