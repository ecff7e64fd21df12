#include "format/cell_block.h"

#include <algorithm>

#include "column/extras.h"
#include "format/encoding.h"

namespace headrace {

void scatter(const Column& from, Rows rows, Column& to) {
  const auto place = [rows](const auto* values, auto* out) {
    for (const Row row : rows) out[row] = *values++;
  };
  visit_kind(to.kind(), [&]<class T>(std::type_identity<T>) {
    place(from.values<T>().data(), to.mutable_values<T>().data());
  });
  if (from.null_mask() != nullptr) place(from.null_mask(), to.mutable_null_mask());
}

Column CellBlock::read(std::size_t column, RowFailures& failures) {
  const Declared& declared = table_.declared[column];
  if (!declared.cell) return read_missing(declared, failures);
  const std::optional<Kind> kind = short_kind(declared);
  if (!kind) return declared.parser.parse(cells(declared, nullptr), failures);
  Column values = Column::allocate(*kind, size());
  const std::vector<Row> missed = read_short(declared, *kind, &values);
  if (missed.empty()) return values;
  const Rows rows = missed;
  RowFailures of_missed;
  scatter(declared.parser.parse(cells(declared, &rows), of_missed), rows, values);
  failures.add_selected(std::move(of_missed), rows);
  return values;
}

Column CellBlock::read_some(std::size_t column, Rows rows, RowFailures& failures) {
  const Declared& declared = table_.declared[column];
  if (!declared.cell) return take(read(column, failures), rows);
  if (!declared.parser.accepts_any_text()) {
    // Parsing many rows a second time costs more than building all.
    if (rows.size() > size() / 8) return take(read(column, failures), rows);
    check(declared, failures);
  }
  RowFailures known;
  return declared.parser.parse(cells(declared, &rows), known);
}

std::optional<Column> CellBlock::read_key(std::size_t key) {
  const std::optional<std::size_t> cell = table_.key_cells[key];
  return cell ? std::optional(texts(*cell, nullptr)) : std::nullopt;
}

Column CellBlock::read_extras(Rows rows) {
  if (table_.undeclared.empty() || rows.empty()) return packed_extras(rows.size(), nullptr);
  std::vector<Column> columns;
  columns.reserve(table_.undeclared.size());
  for (const TableLayout::Undeclared& column : table_.undeclared)
    columns.push_back(texts(column.cell, &rows));
  return packed_extras(rows.size(), [&](std::size_t row, ByteWriter& out) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      append_extra(table_.undeclared[i].name, columns[i].values<Text>()[row], out);
  });
}

Column CellBlock::packed_extras(std::size_t count,
                                const std::function<void(std::size_t, ByteWriter&)>& append) {
  Column packed = Column::allocate(Kind::String, count);
  const std::span<Text> out = packed.mutable_values<Text>();
  std::ranges::fill(out, kEmptyText);
  if (!append) return packed;
  ByteWriter bytes;
  std::vector<std::size_t> starts(count + 1);
  for (std::size_t row = 0; row < count; ++row) {
    append(row, bytes);
    starts[row + 1] = bytes.size();
  }
  if (bytes.size() == 0) return packed;
  const auto owner = std::make_shared<const Buffer>(bytes.release());
  for (std::size_t row = 0; row < count; ++row)
    out[row] = {owner->data() + starts[row], owner->data() + starts[row + 1]};
  packed.keep_alive(owner);
  return packed;
}

Column CellBlock::read_raw(std::size_t column, Rows rows) {
  const std::optional<std::size_t> cell = table_.declared[column].cell;
  if (!cell) return Column::nulls(Kind::String, rows.size());
  Column raw = texts(*cell, &rows);
  for (Text& text : raw.mutable_values<Text>()) {
    if (!is_utf8(text)) text = raw.arena().copy(with_bad_bytes_escaped(text));
  }
  return raw;
}

void CellBlock::check(const Declared& column, RowFailures& failures) const {
  const std::optional<Kind> kind = short_kind(column);
  if (!kind) return column.parser.check(cells(column, nullptr), failures);
  const std::vector<Row> missed = read_short(column, *kind, nullptr);
  if (missed.empty()) return;
  const Rows rows = missed;
  RowFailures of_missed;
  column.parser.check(cells(column, &rows), of_missed);
  failures.add_selected(std::move(of_missed), rows);
}

Column CellBlock::read_missing(const Declared& column, RowFailures& failures) const {
  RowFailures lacking;
  const Column one = column.parser.parse(Column::nulls(Kind::String, 1), lacking);
  for (Row row = 0; !lacking.empty() && row < size(); ++row)
    failures.add(column.parser.failure(row, column.why_missing, {}));
  return Column::constant(one.kind(), one.value(0), size());
}

}  // namespace headrace
