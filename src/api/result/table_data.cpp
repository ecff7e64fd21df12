#include "api/result/table_data.h"

#include <algorithm>

#include "column/extras.h"
#include "format/arrow/export.h"
#include "format/arrow/import.h"
#include "format/arrow/types.h"
#include "headrace/table.h"
#include "plan/bind/sink/sink.h"

namespace headrace::api {
namespace {

template <class Owner>
void release(ArrowArray* array) {
  delete static_cast<Owner*>(array->private_data);
  array->release = nullptr;
}

/// Makes a column of each name that some row has: of strings, until another kind turns up.
class Unpacker {
 public:
  Unpacker(const Column& packed, Chunk& chunk) : packed_(packed), columns_(chunk.undeclared) {}

  void unpack() {
    for (std::size_t row = 0; row < packed_.size(); ++row) {
      if (packed_.is_null(row)) continue;
      for_each_extra(
          packed_.values<Text>()[row],
          [&](std::string_view name, Text text) { set(name, row, text); },
          [&](std::string_view name, const headrace::Value& value) { set(name, row, value); });
    }
  }

 private:
  using Named = std::pair<std::string, Column>;

  void set(std::string_view name, std::size_t row, Text text) {
    Column& column = named(name);
    if (column.kind() != Kind::String) return set(name, row, headrace::Value(text));
    column.mutable_values<Text>()[row] = text;
    column.mutable_null_mask()[row] = 0;
  }

  void set(std::string_view name, std::size_t row, const headrace::Value& value) {
    Column& column = named(name);
    if (value.is_null()) return;
    if (column.kind() == Kind::String) {
      Column boxed = Column::nulls(Kind::Any, column.size());
      for (std::size_t each = 0; each < row; ++each) boxed.set(each, column.value(each));
      column = std::move(boxed);
    }
    column.set(row, value);
  }

  /// Rows mostly repeat their names in one sequence, so the next is tried first.
  Column& named(std::string_view name) {
    if (next_ >= columns_.size() || columns_[next_].first != name) {
      next_ = std::ranges::find(columns_, name, &Named::first) - columns_.begin();
    }
    if (next_ == columns_.size()) {
      columns_.emplace_back(name, Column::nulls(Kind::String, packed_.size()));
      columns_.back().second.keep_alive(packed_);
    }
    return columns_[next_++].second;
  }

  const Column& packed_;
  std::vector<Named>& columns_;
  std::size_t next_ = 0;
};

/// Whether the plan leaves open what Arrow's type must say: the kinds inside, the places or the
/// unit.
bool depends_on_values(Type type, const std::optional<StoredType>& stored) {
  if (type.kind == Kind::Decimal) return type.scale == Type::kUnknownScale;
  if (is_boxed(type.kind)) return !stored || !is_boxed(stored->kind);
  return type.kind == Kind::DateTime && (!stored || stored->format == "tsu:");
}

}  // namespace

Cells Cells::for_export(const Column& column) {
  const Kind kind = column.kind();
  if (kind == Kind::Decimal || kind == Kind::DateTime || is_boxed(kind)) return Cells(column);
  Cells cells;
  cells.array_ = std::make_shared<const Array>(export_column(arrow_c::scalar_type(kind), column));
  cells.kind_ = kind;
  return cells;
}

headrace::Value Cells::value(std::size_t row) const {
  if (!array_) return column_.value(row);
  RowFailures none;
  return arrow_c::import_column(arrow_c::scalar_type(kind_), **array_, row, 1, none).value(0);
}

Array Cells::array() const {
  using Owner = std::shared_ptr<const Array>;
  auto owner = std::make_unique<Owner>(array_);
  Array shared;
  *shared.get() = **array_;
  shared.get()->release = release<Owner>;
  shared.get()->private_data = owner.release();
  return shared;
}

Array export_column(const StoredType& type, const Column& column) {
  const StoredType table{.kind = Kind::Map, .format = "+s", .children = {type}};
  const Array whole = arrow_c::export_batch(table, {&column, 1}, column.size());
  Array child;
  *child.get() = std::exchange(*whole->children[0], {});
  return child;
}

Array struct_of(std::vector<Array> columns, std::size_t rows) {
  struct Owner {
    std::vector<Array> columns;
    std::vector<ArrowArray*> children;
    const void* validity = nullptr;
  };
  auto owner = std::make_unique<Owner>(std::move(columns));
  for (Array& column : owner->columns) owner->children.push_back(column.get());
  Array whole;
  *whole.get() = {.length = static_cast<std::int64_t>(rows),
                  .n_buffers = 1,
                  .n_children = std::ssize(owner->children),
                  .buffers = &owner->validity,
                  .children = owner->children.data(),
                  .release = release<Owner>};
  whole.get()->private_data = owner.release();
  return whole;
}

Chunk chunk_of(const Batch& batch, const ResultColumns& columns) {
  Chunk chunk{batch.size()};
  for (const Field& field : columns.fields)
    chunk.declared.push_back(Cells::for_export(batch[field.id]));
  if (columns.extras) Unpacker(batch[*columns.extras], chunk).unpack();
  return chunk;
}

TableData::TableData(const ResultColumns& columns) : declared(columns.fields.size()) {
  for (std::size_t i = 0; i < declared; ++i) {
    const Field& field = columns.fields[i];
    const std::optional<StoredType>& stored = columns.stored[i];
    Heading& heading = headings.emplace_back(field.name, field.type);
    heading.rounds = field.type.kind == Kind::Decimal && !stored;
    if (depends_on_values(field.type, stored)) continue;
    const bool is_same_kind = stored && stored->kind == field.type.kind;
    heading.stored =
        is_same_kind || is_boxed(field.type.kind) ? *stored : default_stored_type(field.type);
    heading.stored->index_format.clear();
  }
}

void TableData::append(Chunk chunk) {
  std::vector<Cells> columns = std::move(chunk.declared);
  for (const auto& [name, column] : chunk.undeclared) {
    const std::size_t place = std::ranges::find(headings, name, &Heading::name) - headings.begin();
    // As in a Sink, a field hides an undeclared column of its name.
    if (place < declared) continue;
    if (place == headings.size()) headings.emplace_back(name, Type{Kind::String, true});
    if (column.kind() == Kind::Any) headings[place].type.kind = Kind::Any;
    columns.resize(headings.size());
    columns[place] = Cells(column);
  }
  if (chunk.rows > 0) chunks.push_back({size(), chunk.rows, std::move(columns)});
}

Table::Table(std::shared_ptr<TableData> data) : data_(std::move(data)) {}

std::vector<Heading> Table::schema() const {
  std::vector<Heading> headings;
  for (const TableData::Heading& each : data_->headings) {
    headings.emplace_back(each.name, type_name(each.type));
  }
  return headings;
}

std::size_t Table::size() const { return data_->size(); }

Value Table::at(std::size_t row, std::size_t column) const {
  if (row >= size()) return {};
  const TableData::StoredChunk& chunk =
      *(std::ranges::upper_bound(data_->chunks, row, {}, &TableData::StoredChunk::first_row) - 1);
  return chunk.has(column) ? from_engine(chunk.columns[column].value(row - chunk.first_row))
                           : Value();
}

List Table::row(std::size_t row) const {
  List values;
  for (std::size_t column = 0; column < data_->headings.size(); ++column) {
    values.push_back(at(row, column));
  }
  return values;
}

}  // namespace headrace::api
