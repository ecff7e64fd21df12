
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "column/row_failures.h"
#include "format/adaptation.h"
#include "format/cell_block.h"
#include "format/csv/layout.h"
#include "format/csv/scanner.h"
#include "format/csv/short_column.h"
#include "format/encoding.h"

namespace headrace::csv {
namespace {

/// Rows with the same number of cell ends each, so that a column is found by a stride.
struct Grid {
  const CellEnd* ends;  ///< The offset before the first row is at -1.
  std::size_t rows;
  /// The rows with a stray quote, or with too few or too many cells.
  std::vector<RowFailure> faults = {};
};

/// The cell that ends at `end`, as written. The end before it is at -1.
inline std::string_view written_cell(const char* text, const CellEnd* end) {
  const char* const last = text + offset_of(*end);
  // A cell that pads a row ends where the one before does.
  const char* first = std::min(text + offset_of(end[-1]) + 1, last);
  while (first != last && is_line_end(*first)) ++first;
  return {first, last};
}

std::string as_in_file(std::string_view text, const Layout& layout) {
  if (layout.long_delimiter.empty()) return std::string(text);
  std::string restored;
  for (const auto part : std::views::split(text, kStandIn))
    restored.append(std::string_view(part)).append(layout.long_delimiter);
  if (!text.empty()) restored.resize(restored.size() - layout.long_delimiter.size());
  return restored;
}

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

/// Whether the ends are a Grid as they stand, with no fault.
bool is_regular(const ScannedRows& rows, const Layout& layout) {
  const std::size_t width = layout.width;
  if (rows.has_strays || layout.has_trailing_delimiter) return false;
  if (rows.ends.size() - 1 != rows.count * width) return false;
  // There are only as many line ends as rows, so if each is in its place no row is short or long.
  const char* const text = rows.text.data();
  const CellEnd* const ends = rows.ends.data();
  // A delimiter is the only other byte that ends a cell.
  const char delimiter = layout.syntax.delimiter;
#pragma GCC unroll 4
  for (std::size_t row = 1; row <= rows.count; ++row) {
    if (text[offset_of(ends[row * width])] == delimiter) return false;
  }
  return true;
}

/// Copies the ends of the next rows to `ends`, moving `next` past them. A short row is filled with
/// empty cells, and the last cell of a long one takes all the rest.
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

/// What a piece's String columns point into.
struct PieceText {
  Buffer written;
  TextArena unquoted;
};

class Block final : public CellBlock {
 public:
  Block(const Layout& layout, std::shared_ptr<PieceText> text, Grid grid, std::uint64_t rows_before)
      : CellBlock(layout),
        layout_(layout),
        text_(std::move(text)),
        grid_(std::move(grid)),
        rows_before_(rows_before) {}

  std::size_t size() const override { return grid_.rows; }

  void row_numbers(std::span<std::int64_t> numbers) const override {
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(rows_before_) + 1);
  }

  void check_rows(RowFailures& failures) override {
    for (const RowFailure& fault : grid_.faults) failures.add(fault);
    if (is_valid(written(0, size()))) return;
    for (Row row = 0; row < size(); ++row) {
      if (!is_valid(written(row, 1))) failures.add(encoding_failure(row));
    }
  }

  bool is_empty(Row row) const override {
    // With one column, this is how a missing value is written.
    if (layout_.width == 1) return false;
    const std::string_view line = written(row, 1);
    const std::string nothing = {' ', '\t', '\r', '\n', layout_.syntax.delimiter};
    if (line.find_first_not_of(nothing) == std::string_view::npos) return true;
    for (std::size_t cell = 0; cell < layout_.width; ++cell) {
      if (!trimmed(cells(cell, Rows(&row, 1)).values<Text>().front()).empty()) return false;
    }
    return true;
  }

 private:
  bool is_valid(std::string_view lines) const {
    return layout_.long_delimiter.empty() ? is_utf8(lines) : is_utf8(as_in_file(lines, layout_));
  }

  std::optional<Kind> short_kind(const Declared& declared) const override {
    // A quote or an escape that can be part of a number would go unnoticed.
    constexpr std::string_view kInNumbers = "0123456789-.";
    const Syntax syntax = layout_.syntax;
    if (kInNumbers.contains(syntax.quote) || kInNumbers.contains(syntax.escape.value_or('\\'))) {
      return std::nullopt;
    }
    return declared.parser.short_kind();
  }

  std::vector<Row> read_short(const Declared& declared, Kind kind, Column* values) const override {
    const std::size_t cell = *declared.cell;
    const StridedCells strided{
        text_->written.data(), grid_.ends + cell, layout_.width, size(), cell == 0, layout_.syntax};
    return read_short_column(kind, declared.parser, size(), gather_strided(kind, strided), values);
  }

  Column texts(std::size_t cell, const Rows* rows) const override {
    Column column = rows != nullptr ? cells(cell, *rows) : cells(cell, AllRows{size()});
    if (layout_.long_delimiter.empty() || grid_.faults.empty()) return column;
    for (Text& text : column.mutable_values<Text>()) {
      if (text.contains(kStandIn)) text = column.arena().copy(as_in_file(text, layout_));
    }
    return column;
  }

  Column cells(const Declared& declared, const Rows* rows) const override {
    return rows != nullptr ? cells_or_nulls(declared, *rows)
                           : cells_or_nulls(declared, AllRows{size()});
  }

  std::string_view written(std::size_t first_row, std::size_t rows) const {
    const CellEnd* const before = grid_.ends + (first_row * layout_.width) - 1;
    const char* const text = text_->written.data();
    return {text + offset_of(*before) + 1, text + offset_of(before[rows * layout_.width])};
  }

  template <class RowList>
  Column cells(std::size_t cell, RowList rows) const {
    Column column = Column::allocate(Kind::String, rows.size());
    column.keep_alive(text_);
    Text* const out = column.mutable_values<Text>().data();
    if (layout_.syntax.escape) {
      for (std::size_t i = 0; i < rows.size(); ++i) out[i] = unquoted(end_of(cell, rows[i]));
    } else if (cell == 0) {
      find_cells<true>(cell, rows, out);
    } else {
      find_cells<false>(cell, rows, out);
    }
    return column;
  }

  /// With nulls where an unquoted cell stands for one.
  template <class RowList>
  Column cells_or_nulls(const Declared& declared, RowList rows) const {
    Column column = cells(*declared.cell, rows);
    const bool has_null_values = !declared.parser.null_values().empty();
    if (!declared.is_nullable_text && !has_null_values) return column;
    const std::span<Text> texts = column.mutable_values<Text>();
    std::uint8_t* nulls = nullptr;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const bool may_be_null = texts[i].empty()
                                   ? declared.is_nullable_text
                                   : has_null_values && declared.parser.is_null_value(texts[i]);
      if (!may_be_null) continue;
      const std::string_view as_written =
          written_cell(text_->written.data(), end_of(*declared.cell, rows[i]));
      if (!as_written.empty() && layout_.syntax.is_quote(as_written.front())) continue;
      if (nulls == nullptr) nulls = column.mutable_null_mask();
      nulls[i] = 1;
      texts[i] = kEmptyText;
    }
    return column;
  }

  const CellEnd* end_of(std::size_t cell, std::size_t row) const {
    return grid_.ends + (row * layout_.width) + cell;
  }

  template <bool kStartsRow, class RowList>
  void find_cells(std::size_t cell, RowList rows, Text* out) const {
    const char* const text = text_->written.data();
    const CellEnd* const ends = grid_.ends + cell;
    const std::size_t width = layout_.width;
    // No byte equals the first value.
    const int quote =
        layout_.syntax.quote == kNoQuote ? -1 : static_cast<unsigned char>(layout_.syntax.quote);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const CellEnd* const end = ends + (rows[i] * width);
      if ((*end & kNeedsUnquoting) != 0) [[unlikely]] {
        out[i] = unquoted(end);
        continue;
      }
      std::size_t begin = offset_of(end[-1]) + 1;
      if constexpr (kStartsRow) {
        while (is_line_end(text[begin])) ++begin;
      }
      const std::size_t quoted = static_cast<unsigned char>(text[begin]) == quote ? 1 : 0;
      out[i] = {text + begin + quoted, *end - begin - (2 * quoted)};
    }
  }

  [[gnu::noinline]] Text unquoted(const CellEnd* end) const {
    const std::string_view cell = written_cell(text_->written.data(), end);
    if (cell.empty()) return kEmptyText;
    if (!grid_.faults.empty() && has_stray_quote(cell, layout_.syntax)) return cell;
    char* const out = text_->unquoted.allocate(cell.size());
    const Syntax syntax = layout_.syntax;
    if (!syntax.escape && cell.size() > 1 && syntax.is_quote(cell.front()) &&
        syntax.is_quote(cell.back())) {
      if (char* const end = halve_quotes(cell.substr(1, cell.size() - 2), syntax.quote, out))
        return {out, end};
    }
    return {out, unquote(cell, syntax, out)};
  }

  RowFailure encoding_failure(Row row) const {
    const auto why = [](std::string_view text) {
      return formatted("\"{}\" is not UTF-8; {}", printable(text), kEncodingHelp);
    };
    for (const Layout::Declared& declared : layout_.declared) {
      if (!declared.cell) continue;
      const Text text = cells(*declared.cell, Rows(&row, 1)).values<Text>().front();
      if (is_utf8(text)) continue;
      return declared.parser.failure(row, why(text), text);
    }
    const std::string_view line = written(row, 1);
    return {.row = row,
            .message = why(as_in_file(line.substr(line.find_first_not_of("\r\n")), layout_))};
  }

  const Layout& layout_;
  std::shared_ptr<PieceText> text_;
  Grid grid_;
  std::uint64_t rows_before_;
};

}  // namespace

void for_each_block(ScannedRows rows, const Layout& layout, std::size_t batch_rows,
                    const std::function<void(RowBlock&)>& on_block) {
  const bool regular = is_regular(rows, layout);
  const auto text = std::make_shared<PieceText>(std::move(rows.text));
  const CellEnd* next = rows.ends.data() + 1;
  std::vector<CellEnd> filled;
  std::size_t done = 0;
  for (std::size_t blocks = (rows.count + batch_rows - 1) / batch_rows; blocks > 0; --blocks) {
    const std::size_t size = (rows.count - done) / blocks;
    Grid grid = regular ? Grid{std::exchange(next, next + (size * layout.width)), size}
                        : make_regular(text->written.data(), next, size, layout, filled);
    Block block(layout, text, std::move(grid), rows.rows_before + done);
    on_block(block);
    done += size;
  }
}

}  // namespace headrace::csv
