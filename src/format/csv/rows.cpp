
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "column/extras.h"
#include "column/row_failures.h"
#include "format/adaptation.h"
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
  for (std::size_t at = width; at < rows.ends.size(); at += width) {
    if (!is_line_end(text[offset_of(rows.ends[at])])) return false;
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

/// Stands for every row where a list of rows may stand.
struct AllRows {
  std::size_t count;
  std::size_t size() const { return count; }
  std::size_t operator[](std::size_t row) const { return row; }
};

/// Puts each of `from`'s scalars in its row of `to`.
void scatter(const Column& from, Rows rows, Column& to) {
  const auto place = [rows](const auto* values, auto* out) {
    for (const Row row : rows) out[row] = *values++;
  };
  visit_kind(to.kind(), [&]<class T>(std::type_identity<T>) {
    place(from.values<T>().data(), to.mutable_values<T>().data());
  });
  if (from.null_mask() != nullptr) place(from.null_mask(), to.mutable_null_mask());
}

class Block final : public RowBlock {
 public:
  Block(const Layout& layout, std::shared_ptr<PieceText> text, Grid grid, std::uint64_t rows_before)
      : layout_(layout),
        text_(std::move(text)),
        grid_(std::move(grid)),
        rows_before_(rows_before) {}

  std::size_t size() const override { return grid_.rows; }

  void row_numbers(std::span<std::int64_t> numbers) const override {
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(rows_before_) + 1);
  }

  void check_rows(RowFailures& failures) override {
    for (const RowFailure& fault : grid_.faults) failures.add(fault);
    if (is_utf8(written(0, size()))) return;
    for (Row row = 0; row < size(); ++row) {
      if (!is_utf8(written(row, 1))) failures.add(encoding_failure(row));
    }
  }

  Column read(std::size_t column, RowFailures& failures) override {
    const Layout::Declared& declared = layout_.declared[column];
    if (!declared.cell) return read_missing(declared, failures);
    const std::optional<Kind> kind = short_kind(declared);
    if (!kind) return declared.parser.parse(cells(declared, AllRows{size()}), failures);
    Column values = Column::allocate(*kind, size());
    const std::vector<Row> missed =
        read_short_column(*kind, strided(*declared.cell, declared.parser),
                          declared.parser.empty_is_plain_null(), &values);
    if (missed.empty()) return values;
    RowFailures of_missed;
    scatter(declared.parser.parse(cells(declared, Rows(missed)), of_missed), missed, values);
    failures.add_selected(std::move(of_missed), missed);
    return values;
  }

  Column read_some(std::size_t column, Rows rows, RowFailures& failures) override {
    const Layout::Declared& declared = layout_.declared[column];
    if (!declared.cell) return take(read(column, failures), rows);
    if (!declared.parser.accepts_any_text()) {
      // Parsing many rows a second time costs more than building all.
      if (rows.size() > size() / 8) return take(read(column, failures), rows);
      check(declared, failures);
    }
    RowFailures known;
    return declared.parser.parse(cells(declared, rows), known);
  }

  std::optional<Column> read_key(std::size_t key) override {
    const std::optional<std::size_t> cell = layout_.key_cells[key];
    return cell ? std::optional(cells(*cell, AllRows{size()})) : std::nullopt;
  }

  Column read_extras(Rows rows) override {
    Column packed = Column::allocate(Kind::String, rows.size());
    const std::span<Text> out = packed.mutable_values<Text>();
    std::ranges::fill(out, kEmptyText);
    if (layout_.undeclared.empty() || rows.empty()) return packed;

    std::vector<Column> columns;
    columns.reserve(layout_.undeclared.size());
    for (const Layout::Undeclared& column : layout_.undeclared) {
      columns.push_back(cells(column.cell, rows));
    }
    ByteWriter bytes;
    std::vector<std::size_t> starts(rows.size() + 1);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        append_extra(layout_.undeclared[i].name, columns[i].values<Text>()[row], bytes);
      }
      starts[row + 1] = bytes.size();
    }
    const auto owner = std::make_shared<const Buffer>(bytes.release());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      out[row] = {owner->data() + starts[row], owner->data() + starts[row + 1]};
    }
    packed.keep_alive(owner);
    return packed;
  }

  Column read_raw(std::size_t column, Rows rows) override {
    const std::optional<std::size_t> cell = layout_.declared[column].cell;
    if (!cell) return Column::nulls(Kind::String, rows.size());
    Column raw = cells(*cell, rows);
    for (Text& text : raw.mutable_values<Text>()) {
      if (!is_utf8(text)) text = raw.arena().copy(with_bad_bytes_escaped(text));
    }
    return raw;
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
  std::optional<Kind> short_kind(const Layout::Declared& declared) const {
    // A quote or an escape that can be part of a number would go unnoticed.
    constexpr std::string_view kInNumbers = "0123456789-.";
    const Syntax syntax = layout_.syntax;
    if (kInNumbers.contains(syntax.quote) || kInNumbers.contains(syntax.escape.value_or('\\'))) {
      return std::nullopt;
    }
    return declared.parser.short_kind();
  }

  StridedCells strided(std::size_t cell, const ColumnParser& parser) const {
    return {text_->written.data(), grid_.ends + cell,       layout_.width, size(), cell == 0,
            layout_.syntax,        parser.refuses_padding()};
  }

  void check(const Layout::Declared& declared, RowFailures& failures) const {
    const std::optional<Kind> kind = short_kind(declared);
    if (!kind) return declared.parser.check(cells(declared, AllRows{size()}), failures);
    const std::vector<Row> missed =
        read_short_column(*kind, strided(*declared.cell, declared.parser),
                          declared.parser.empty_is_plain_null(), nullptr);
    if (missed.empty()) return;
    RowFailures of_missed;
    declared.parser.check(cells(declared, Rows(missed)), of_missed);
    failures.add_selected(std::move(of_missed), missed);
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
  Column cells(const Layout::Declared& declared, RowList rows) const {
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
    return {out, unquote(cell, layout_.syntax, out)};
  }

  Column read_missing(const Layout::Declared& declared, RowFailures& failures) const {
    RowFailures lacking;
    const Column one = declared.parser.parse(Column::nulls(Kind::String, 1), lacking);
    for (Row row = 0; !lacking.empty() && row < size(); ++row) {
      failures.add(declared.parser.failure(row, declared.why_missing, {}));
    }
    return Column::constant(one.kind(), one.value(0), size());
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
    return {.row = row, .message = why(line.substr(line.find_first_not_of("\r\n")))};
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
