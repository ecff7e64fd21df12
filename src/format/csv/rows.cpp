#include "format/csv/rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "column/extras.h"
#include "format/adaptation.h"
#include "format/csv/short_column.h"
#include "format/encoding.h"

namespace headrace::csv {
namespace {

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

struct RaggedRow {
  Row row;
  std::size_t cells;
};

/// Rows with the same number of cell ends each, so that a column is found by a stride.
struct Grid {
  const CellEnd* ends;  ///< The offset before the first row is at -1.
  std::size_t rows;
  std::vector<RaggedRow> ragged = {};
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
    for (const RaggedRow& ragged : grid_.ragged) {
      failures.add({.row = ragged.row,
                    .message = formatted("the row has {}, and should have {}",
                                         counted(ragged.cells, "cell"), layout_.width)});
    }
    if (is_utf8(written(0, size()))) return;
    for (Row row = 0; row < size(); ++row) {
      if (!is_utf8(written(row, 1))) failures.add(encoding_failure(row));
    }
  }

  Column read(std::size_t column, RowFailures& failures) override {
    const Layout::Declared& declared = layout_.declared[column];
    if (!declared.cell) return read_missing(declared, failures);
    const std::optional<Kind> kind = short_kind(declared);
    if (!kind) return declared.parser.parse(cells(*declared.cell, AllRows{size()}), failures);
    Column values = Column::allocate(*kind, size());
    const std::vector<Row> missed =
        read_short_column(*kind, strided(*declared.cell, declared.parser),
                          declared.parser.empty_is_plain_null(), &values);
    if (missed.empty()) return values;
    RowFailures of_missed;
    scatter(declared.parser.parse(cells(*declared.cell, Rows(missed)), of_missed), missed, values);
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
    return declared.parser.parse(cells(*declared.cell, rows), known);
  }

  std::optional<Column> read_key(std::size_t key) override {
    const std::optional<std::size_t> cell = layout_.key_cells[key];
    return cell ? std::optional(cells(*cell, AllRows{size()})) : std::nullopt;
  }

  Column read_extras(Rows rows) override;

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
    const std::string_view line = written(row, 1);
    const std::string nothing = {' ', '\t', '\r', '\n', layout_.syntax.delimiter};
    if (line.find_first_not_of(nothing) == std::string_view::npos) return true;
    // Alone in its row, `""` is how an empty value is told from an empty line.
    if (layout_.width == 1) return false;
    for (std::size_t cell = 0; cell < layout_.width; ++cell) {
      if (!trimmed(cells(cell, Rows(&row, 1)).values<Text>().front()).empty()) return false;
    }
    return true;
  }

 private:
  std::optional<Kind> short_kind(const Layout::Declared& declared) const {
    // A quote that can be part of a number would go unnoticed.
    constexpr std::string_view kInNumbers = "0123456789-.";
    return kInNumbers.contains(layout_.syntax.quote) ? std::nullopt : declared.parser.short_kind();
  }

  StridedCells strided(std::size_t cell, const ColumnParser& parser) const {
    return {text_->written.data(), grid_.ends + cell,       layout_.width, size(), cell == 0,
            layout_.syntax.quote,  parser.refuses_padding()};
  }

  void check(const Layout::Declared& declared, RowFailures& failures) const {
    const std::optional<Kind> kind = short_kind(declared);
    if (!kind) return declared.parser.check(cells(*declared.cell, AllRows{size()}), failures);
    const std::vector<Row> missed =
        read_short_column(*kind, strided(*declared.cell, declared.parser),
                          declared.parser.empty_is_plain_null(), nullptr);
    if (missed.empty()) return;
    RowFailures of_missed;
    declared.parser.check(cells(*declared.cell, Rows(missed)), of_missed);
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
    if (cell == 0) {
      find_cells<true>(cell, rows, out);
    } else {
      find_cells<false>(cell, rows, out);
    }
    return column;
  }

  template <bool kStartsRow, class RowList>
  void find_cells(std::size_t cell, RowList rows, Text* out) const {
    const char* const text = text_->written.data();
    const CellEnd* const ends = grid_.ends + cell;
    const std::size_t width = layout_.width;
    const char quote = layout_.syntax.quote;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const CellEnd* const end = ends + (rows[i] * width);
      std::size_t begin = offset_of(end[-1]) + 1;
      if constexpr (kStartsRow) {
        while (is_line_end(text[begin])) ++begin;
      }
      if ((*end & kNeedsUnquoting) != 0) [[unlikely]] {
        out[i] = unquoted(begin, offset_of(*end));
        continue;
      }
      const std::size_t quoted = text[begin] == quote ? 1 : 0;
      out[i] = {text + begin + quoted, *end - begin - (2 * quoted)};
    }
  }

  [[gnu::noinline]] Text unquoted(std::size_t begin, std::size_t end) const {
    if (begin >= end) return kEmptyText;
    char* const out = text_->unquoted.allocate(end - begin);
    return {out, unquote({text_->written.data() + begin, end - begin}, layout_.syntax.quote, out)};
  }

  Column read_missing(const Layout::Declared& declared, RowFailures& failures) const {
    RowFailures lacking;
    const Column one = declared.parser.parse(Column::nulls(Kind::String, 1), lacking);
    for (Row row = 0; !lacking.empty() && row < size(); ++row) {
      failures.add(declared.parser.failure(row, declared.why_missing, {}));
    }
    return Column::constant(one.kind(), one.value(0), size());
  }

  RowFailure encoding_failure(Row row) const;

  const Layout& layout_;
  std::shared_ptr<PieceText> text_;
  Grid grid_;
  std::uint64_t rows_before_;
};

Column Block::read_extras(Rows rows) {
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

RowFailure Block::encoding_failure(Row row) const {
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

bool is_regular(const ScannedRows& rows, std::size_t width) {
  if (rows.ends.size() - 1 != rows.count * width) return false;
  // There are only as many line ends as rows, so if each is in its place no row is short or long.
  const char* const text = rows.text.data();
  for (std::size_t at = width; at < rows.ends.size(); at += width) {
    if (!is_line_end(text[offset_of(rows.ends[at])])) return false;
  }
  return true;
}

/// Copies the ends of the next rows, moving `next` past them. A short row is filled with empty
/// cells, and the last cell of a long one takes all the rest.
Grid make_regular(const char* text, const CellEnd*& next, std::size_t rows, std::size_t width,
                  std::vector<CellEnd>& ends) {
  std::vector<RaggedRow> ragged;
  ends.assign(1, next[-1]);
  for (Row row = 0; row < rows; ++row) {
    const CellEnd* const first = next;
    while (!is_line_end(text[offset_of(*next)])) ++next;
    const auto cells = static_cast<std::size_t>(++next - first);
    ends.insert(ends.end(), first, first + (cells > width ? width - 1 : cells));
    ends.resize(1 + ((row + 1) * width), next[-1] | kNeedsUnquoting);
    if (cells != width) ragged.push_back({row, cells});
  }
  return {ends.data() + 1, rows, std::move(ragged)};
}

}  // namespace

void for_each_block(ScannedRows rows, const Layout& layout, std::size_t batch_rows,
                    const std::function<void(RowBlock&)>& on_block) {
  const bool regular = is_regular(rows, layout.width);
  const auto text = std::make_shared<PieceText>(std::move(rows.text));
  const CellEnd* next = rows.ends.data() + 1;
  std::vector<CellEnd> filled;
  std::size_t done = 0;
  for (std::size_t blocks = (rows.count + batch_rows - 1) / batch_rows; blocks > 0; --blocks) {
    const std::size_t size = (rows.count - done) / blocks;
    Grid grid = regular ? Grid{std::exchange(next, next + (size * layout.width)), size}
                        : make_regular(text->written.data(), next, size, layout.width, filled);
    Block block(layout, text, std::move(grid), rows.rows_before + done);
    on_block(block);
    done += size;
  }
}

}  // namespace headrace::csv
