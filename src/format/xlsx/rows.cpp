// From a sheet's cells to columns.
#include <algorithm>

#include "column/extras.h"
#include "format/adaptation.h"
#include "format/cell_block.h"
#include "format/xlsx/layout.h"

namespace headrace::xlsx {
namespace {

/// What a block's cells point into.
struct BlockText {
  std::shared_ptr<const SheetRows> rows;
  TextArena shared = {};
};

class Block final : public CellBlock {
 public:
  Block(const Layout& layout, std::shared_ptr<const SheetRows> rows)
      : CellBlock(layout), layout_(layout), text_(std::make_shared<BlockText>(std::move(rows))) {}

  /// Without a line, the row is empty.
  void add(std::uint32_t number, const SheetRows::Line* line, SharedStrings::Cursor& strings) {
    const std::size_t first = cells_.size();
    const std::size_t faults = faults_.size();
    cells_.resize(first + layout_.width);
    bool holds_anything = false;
    for (const SheetRows::Stored& stored :
         line != nullptr ? text_->rows->cells_of(*line) : std::span<const SheetRows::Stored>()) {
      Cell cell = text_->rows->resolve(*line, stored, strings, text_->shared);
      holds_anything |= !cell.text.empty() || cell.type == CellType::Unsaved;
      const Layout::Use use =
          stored.column < layout_.width ? layout_.uses[stored.column] : layout_.use_beyond;
      if (use == Layout::Use::Dropped) continue;
      if (use == Layout::Use::Vacant || cell.type >= CellType::Error) [[unlikely]]
        check(cell, {stored.column, number}, use);
      if (use == Layout::Use::Read) cells_[first + stored.column] = cell;
    }
    if (holds_anything || layout_.width == 1) return numbers_.push_back(number);
    cells_.resize(first);
    faults_.resize(faults);
  }

  bool is_full() const {
    constexpr std::size_t kMostBytes = std::size_t{2} << 20;
    return size() >= layout_.batch_rows ||
           (cells_.size() * sizeof(Cell)) + text_->shared.bytes() > kMostBytes;
  }

  std::size_t size() const override { return numbers_.size(); }

  void row_numbers(std::span<std::int64_t> numbers) const override {
    std::ranges::transform(numbers_, numbers.begin(),
                           [&](std::uint32_t number) { return number - layout_.origin.row; });
  }

  void check_rows(RowFailures& failures) override {
    for (const RowFailure& fault : faults_) failures.add(fault);
  }

  Column read(std::size_t column, RowFailures& failures) override {
    const Declared& declared = layout_.declared[column];
    const ColumnSpec& spec = declared.parser.spec();
    if (!declared.cell) return CellBlock::read(column, failures);
    RowFailures own;
    const Column values = spec.date_formats.empty() || spec.multiple ? CellBlock::read(column, own)
                                                                     : read_dates(declared, own);
    for (RowFailure& failure : own.all()) {
      failure.message +=
          formatted(" (cell {})",
                    address({static_cast<std::uint32_t>(*declared.cell), numbers_[failure.row]}));
      failures.add(std::move(failure));
    }
    return values;
  }

  Column read_some(std::size_t column, Rows rows, RowFailures& failures) override {
    const bool needs_no_check = layout_.declared[column].parser.accepts_any_text();
    return needs_no_check ? CellBlock::read_some(column, rows, failures)
                          : take(read(column, failures), rows);
  }

  /// They keep their types, for a Sink that has such.
  Column read_extras(Rows rows) override {
    TextArena arena;
    const CellPrinter printer(layout_.is_1904, arena);
    return packed_extras(rows.size(), [&](std::size_t i, ByteWriter& out) {
      for (const auto& [name, index] : layout_.undeclared) {
        const Cell& cell = at(rows[i], index);
        if (cell.type == CellType::Text) {
          append_extra(name, cell.text, out);
        } else {
          start_extra(name, {}, out);
          encode_value(printer.value(cell), out);
        }
      }
    });
  }

  bool is_marked_as_text(std::size_t column, Row row) const override {
    const std::optional<std::size_t> cell = layout_.declared[column].cell;
    return cell && at(row, *cell).type == CellType::Text;
  }

  bool is_empty(Row row) const override {
    return layout_.width > 1 && !std::ranges::contains(faults_, row, &RowFailure::row) &&
           std::ranges::all_of(std::span(&at(row, 0), layout_.width),
                               [](const Cell& cell) { return trimmed(cell.text).empty(); });
  }

 private:
  const Cell& at(std::size_t row, std::size_t cell) const {
    return cells_[(row * layout_.width) + cell];
  }

  /// `place` has the number of a cell in its row.
  std::string address(Reference place) const {
    return reference_text({layout_.origin.column + place.column, place.row});
  }

  void check(Cell& cell, Reference place, Layout::Use use) {
    if (use == Layout::Use::Vacant && trimmed(cell.text).empty()) return;
    const auto column = std::ranges::find(layout_.declared, place.column, &Declared::cell);
    const bool is_declared = column != layout_.declared.end();
    if (is_declared && column->parser.is_null_value(cell.text)) return;
    std::string why = formatted("the cell {} ", address(place));
    if (use == Layout::Use::Vacant) {
      why +=
          "stands beside the table; to leave out such cells, set `range` in the Source's "
          "`options`, or `on_unmapped: {mode: drop}`";
    } else if (cell.type == CellType::Error) {
      why += formatted("holds the error {}; to read it as null, list it in `null_values`",
                       printable(cell.text));
    } else {
      why +=
          "holds a formula whose value was not saved; open the workbook in a spreadsheet program, "
          "and save it";
    }
    const auto row = static_cast<Row>(size());
    faults_.push_back(
        is_declared
            ? column->parser.failure(row, std::move(why), cell.text)
            : RowFailure{.row = row, .message = std::move(why), .value = std::string(cell.text)});
  }

  /// A column's `format` is only for the dates that were typed as text.
  Column read_dates(const Declared& declared, RowFailures& failures) const {
    const ColumnSpec& spec = declared.parser.spec();
    ColumnSpec iso = spec;
    iso.date_formats.clear();
    Column values = Column::allocate(spec.type.kind, size());
    for (const bool is_typed : {true, false}) {
      std::vector<Row> chosen;
      for (Row row = 0; row < size(); ++row) {
        if (CellPrinter::is_typed_date(at(row, *declared.cell), spec) == is_typed)
          chosen.push_back(row);
      }
      const Rows rows = chosen;
      RowFailures own;
      scatter(declared.parser.with_spec(is_typed ? iso : spec).parse(cells(declared, &rows), own),
              rows, values);
      failures.add_selected(std::move(own), rows);
    }
    return values;
  }

  /// `text_of(cell, printer, arena)` gives a cell's text, or nothing for a null.
  Column column_of(std::size_t cell, const Rows* rows, const auto& text_of) const {
    Column column = Column::allocate(Kind::String, rows != nullptr ? rows->size() : size());
    column.keep_alive(text_);
    const CellPrinter printer(layout_.is_1904, column.arena());
    for (std::size_t i = 0; i < column.size(); ++i) {
      const std::optional<Text> text =
          text_of(at(rows != nullptr ? (*rows)[i] : i, cell), printer, column.arena());
      column.mutable_values<Text>()[i] = text.value_or(kEmptyText);
      if (!text) column.mutable_null_mask()[i] = 1;
    }
    return column;
  }

  Column texts(std::size_t cell, const Rows* rows) const override {
    return column_of(cell, rows,
                     [](const Cell& each, const CellPrinter& printer, TextArena& /*arena*/) {
                       return printer.plain(each);
                     });
  }

  Column cells(const Declared& declared, const Rows* rows) const override {
    const ColumnParser& parser = declared.parser;
    // The Source's separators are for numbers that were typed as text.
    const char point = is_numeric(parser.spec().type.kind) ? parser.options().point() : '.';
    return column_of(
        *declared.cell, rows,
        [&](const Cell& cell, const CellPrinter& printer, TextArena& arena) -> std::optional<Text> {
          const Text text = printer.for_column(cell, parser.spec());
          if (cell.type == CellType::Empty ? declared.is_nullable_text : parser.is_null_value(text))
            return std::nullopt;
          if (point == '.' || cell.type != CellType::Number) return text;
          std::string respelt(text);
          std::ranges::replace(respelt, '.', point);
          return arena.copy(respelt);
        });
  }

  const Layout& layout_;
  std::shared_ptr<BlockText> text_;
  std::vector<Cell> cells_;
  std::vector<std::uint32_t> numbers_;  // In the sheet.
  std::vector<RowFailure> faults_;
};

}  // namespace

void for_each_block(SheetRows rows, std::uint32_t row_before, const Layout& layout,
                    const std::function<void(RowBlock&)>& on_block) {
  const auto held = std::make_shared<const SheetRows>(std::move(rows));
  SharedStrings::Cursor strings(*layout.strings);
  std::optional<Block> block;
  const auto add = [&](std::uint32_t number, const SheetRows::Line* line) {
    if (!block) block.emplace(layout, held);
    block->add(number, line, strings);
    if (!block->is_full()) return;
    if (block->size() > 0) on_block(*block);
    block.reset();
  };
  for (const SheetRows::Line& line : held->lines) {
    // With one column, an empty row is how a missing value is written.
    while (layout.width == 1 && ++row_before < line.number) add(row_before, nullptr);
    add(line.number, &line);
  }
  if (block && block->size() > 0) on_block(*block);
}

}  // namespace headrace::xlsx
