// Tables and readers as streams of the Arrow C interface, and the Arrow types of their columns.

#include <algorithm>
#include <cerrno>

#include "api/describe.h"
#include "api/result/row_stream.h"
#include "api/result/table_data.h"
#include "column/decimal.h"
#include "format/arrow/c_data.h"
#include "format/arrow/export.h"
#include "format/arrow/types.h"
#include "headrace/table.h"
#include "plan/bind/sink/sink.h"

namespace headrace::api {
namespace {

using Cell = headrace::Value;
using Number = headrace::Decimal;

/// Maps that are keyed by their data could have any number of keys. Past this, they become text.
constexpr std::size_t kMaxStructFields = 1000;

StoredType first_type(Kind kind) {
  if (kind == Kind::Array) return arrow_c::list_type({});
  return kind == Kind::Map ? StoredType{Kind::Map, "+s"} : arrow_c::scalar_type(kind);
}

void become(StoredType& type, StoredType other) {
  other.name = std::move(type.name);
  type = std::move(other);
}

bool widen(StoredType& type, const Cell& value);

bool widen_fields(StoredType& type, const Cell::Map& entries) {
  for (const auto& [key, item] : entries) {
    auto field = std::ranges::find(type.children, key, &StoredType::name);
    if (field == type.children.end()) field = type.children.insert(field, {.name = key});
    if (!widen(*field, item)) return false;
  }
  return type.children.size() <= kMaxStructFields;
}

/// Makes `type` hold `value` too, if any type can.
bool widen(StoredType& type, const Cell& value) {
  const Kind kind = value.kind();
  if (kind == Kind::Null || (kind == Kind::Int && type.kind == Kind::Float)) return true;
  if (type.kind == Kind::Null || (kind == Kind::Float && type.kind == Kind::Int)) {
    become(type, first_type(kind));
  }
  if (kind != type.kind) return false;
  if (kind == Kind::Decimal && value.as<Number>().scale() > type.scale) {
    become(type, arrow_c::decimal_type(Number::kMaxDigits, value.as<Number>().scale()));
  }
  if (kind == Kind::DateTime && value.as<headrace::DateTime>().nanos % 1000 != 0) {
    become(type, arrow_c::timestamp_type('n', {}));
  }
  if (kind == Kind::Map) return widen_fields(type, value.map());
  return kind != Kind::Array || std::ranges::all_of(value.array(), [&](const Cell& item) {
           return widen(type.children.front(), item);
         });
}

/// Calls `visit(column, row)` for each value that is not null, while that returns true.
template <class Visit>
bool all_values(const TableData& table, std::size_t column, Visit visit) {
  for (const TableData::StoredChunk& chunk : table.chunks) {
    if (!chunk.has(column)) continue;
    const Column& values = chunk.columns[column].column();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!values.is_null(row) && !visit(values, row)) return false;
    }
  }
  return true;
}

/// The most places of any value, as far as the largest value leaves room.
StoredType decimal_type(const TableData& table, std::size_t column) {
  int scale = 0;
  int whole_digits = 0;
  all_values(table, column, [&](const Column& values, std::size_t row) {
    const Number number = values.values<Number>()[row];
    const Int128 size = number.coefficient() < 0 ? -number.coefficient() : number.coefficient();
    scale = std::max(scale, number.scale());
    while (whole_digits + number.scale() < Number::kMaxDigits &&
           size >= decimal::power_of_ten(whole_digits + number.scale())) {
      ++whole_digits;
    }
    return true;
  });
  return arrow_c::decimal_type(Number::kMaxDigits,
                               std::min(scale, Number::kMaxDigits - whole_digits));
}

Cell with_floats(const Cell& value, const StoredType& type) {
  if (value.kind() == Kind::Int && type.kind == Kind::Float) {
    return Cell(static_cast<double>(value.as<std::int64_t>()));
  }
  if (value.kind() == Kind::Array && type.kind == Kind::Array) {
    Cell::Array items = value.array();
    for (Cell& item : items) item = with_floats(item, type.children.front());
    return Cell(std::move(items));
  }
  if (value.kind() != Kind::Map || !arrow_c::is_struct(type)) return value;
  Cell::Map entries = value.map();
  for (auto& [key, item] : entries) {
    const auto field = std::ranges::find(type.children, key, &StoredType::name);
    if (field != type.children.end()) item = with_floats(item, *field);
  }
  return Cell(std::move(entries));
}

bool has_floats(const StoredType& type) {
  return type.kind == Kind::Float || std::ranges::any_of(type.children, has_floats);
}

/// For a table that has all its rows: the heading's type, or the narrowest that holds the values.
/// Values that no one type holds become text, arrays and maps as JSON.
StoredType type_for_values(const TableData& table, std::size_t column) {
  const TableData::Heading& heading = table.headings[column];
  const Kind kind = heading.type.kind;
  if (heading.stored) return *heading.stored;
  if (kind == Kind::Decimal) return decimal_type(table, column);
  if (kind == Kind::DateTime) {
    const bool in_micros = all_values(table, column, [](const Column& times, std::size_t row) {
      return times.values<headrace::DateTime>()[row].nanos % 1000 == 0;
    });
    return arrow_c::timestamp_type(in_micros ? 'u' : 'n', {});
  }
  if (!is_boxed(kind)) return default_stored_type(heading.type);
  StoredType type = kind == Kind::Any ? StoredType() : first_type(kind);
  const bool agree = all_values(table, column, [&](const Column& values, std::size_t row) {
    return widen(type, values.value(row));
  });
  return agree ? type : arrow_c::scalar_type(Kind::String);
}

/// The column with its ints as floats where `type` says so, and its decimals rounded if the heading
/// allows that.
Column fitted_to(const StoredType& type, const TableData::Heading& heading, const Column& column) {
  if (heading.rounds) {
    Column rounded = Column::allocate(Kind::Decimal, column.size());
    std::ranges::transform(column.values<Number>(), rounded.mutable_values<Number>().begin(),
                           [&](Number number) { return decimal::round(number, type.scale); });
    rounded.add_nulls_of(column);
    return rounded;
  }
  if (!is_boxed(column.kind()) || heading.stored || !has_floats(type)) return column;
  std::vector<Cell> values;
  values.reserve(column.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    values.push_back(with_floats(column.value(row), type));
  }
  return Column::of(column.kind(), values);
}

StoredType table_type(const TableData& table) {
  StoredType type{.kind = Kind::Map, .format = "+s", .nullable = false};
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    StoredType& child = type.children.emplace_back(type_for_values(table, i));
    child.name = table.headings[i].name;
    child.nullable = true;
  }
  return type;
}

Array export_cells(const StoredType& type, const TableData::Heading& heading, const Cells& cells) {
  if (cells.is_array()) return cells.array();
  const Column column = fitted_to(type, heading, cells.column());
  RowFailures failures;
  arrow_c::check_fits(type, column, failures);
  if (failures.empty()) return export_column(type, column);
  const Diagnostic misfit =
      Diagnostic::error("E408", formatted("the value `{}` of `{}` does not fit Arrow's {}",
                                          printable(failures.all().front().value),
                                          printable(type.name), printable(arrow_c::describe(type))))
          .help("round the column, or cast it to a string");
  throw Failed(ErrorTranslator().to_error(misfit, Phase::Running));
}

Array export_chunk(const StoredType& type, const TableData& table,
                   const TableData::StoredChunk& chunk) {
  std::vector<Array> columns(type.children.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const StoredType& child = type.children[i];
    columns[i] = chunk.has(i) ? export_cells(child, table.headings[i], chunk.columns[i])
                              : export_column(child, Column::nulls(child.kind, chunk.rows));
  }
  return struct_of(std::move(columns), chunk.rows);
}

/// What stands behind an exported stream.
struct Producer {
  std::move_only_function<StoredType()> type;
  /// An empty array at the end.
  std::move_only_function<Array()> next;
  std::string error;

  template <class Make, class Out>
  static int give(ArrowArrayStream* stream, Out* out, Make make) {
    Producer& self = *static_cast<Producer*>(stream->private_data);
    auto made = attempt([&] { return make(self); });
    if (!made) {
      self.error = made.error().text;
      return made.error().kind == Error::Kind::File ? EIO : EINVAL;
    }
    *out = std::exchange(*made->get(), {});
    return 0;
  }
};

void export_stream(Producer producer, ArrowArrayStream* stream) {
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    return Producer::give(self, out,
                          [](Producer& from) { return arrow_c::export_type(from.type()); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return Producer::give(self, out, [](Producer& from) { return from.next(); });
  };
  stream->get_last_error = [](ArrowArrayStream* self) {
    return static_cast<Producer*>(self->private_data)->error.c_str();
  };
  stream->release = [](ArrowArrayStream* self) {
    delete static_cast<Producer*>(self->private_data);
    self->release = nullptr;
  };
  stream->private_data = new Producer(std::move(producer));
}

/// Converts all rows at once, so that a fault is the caller's to see, not the stream's reader's.
Result<void> export_table(TableData& table, bool frees_rows, ArrowArrayStream* stream) {
  return attempt([&] {
    StoredType type = table_type(table);
    std::deque<Array> arrays;
    for (TableData::StoredChunk& chunk : table.chunks) {
      arrays.push_back(export_chunk(type, table, chunk));
      if (frees_rows) chunk.columns.clear();
    }
    export_stream({[type] { return type; },
                   [arrays = std::move(arrays), next = std::size_t{0}]() mutable {
                     return next < arrays.size() ? std::move(arrays[next++]) : Array();
                   }},
                  stream);
  });
}

}  // namespace

Result<void> Table::export_to(ArrowArrayStream* stream) const& {
  return export_table(*data_, false, stream);
}

Result<void> Table::export_to(ArrowArrayStream* stream) && {
  return export_table(*data_, data_.use_count() == 1, stream);
}

BatchReader::BatchReader(std::unique_ptr<RowStream> stream) : stream_(std::move(stream)) {}
BatchReader::BatchReader(BatchReader&& other) noexcept = default;

BatchReader& BatchReader::operator=(BatchReader&& other) noexcept {
  std::swap(stream_, other.stream_);
  return *this;
}

BatchReader::~BatchReader() {
  // Its threads are the parent's, so nothing here could end them or wait for them.
  if (stream_ && stream_->is_inherited()) std::ignore = stream_.release();
}

Result<std::optional<Table>> BatchReader::next() {
  return attempt([&]() -> std::optional<Table> {
    std::shared_ptr<TableData> table = stream_ ? stream_->next() : nullptr;
    if (!table) return std::nullopt;
    return Table(std::move(table));
  });
}

void BatchReader::export_to(ArrowArrayStream* stream) && {
  const auto reader = std::make_shared<BatchReader>(std::move(*this));
  export_stream({[reader] { return table_type(reader->stream_->columns()); },
                 [reader] {
                   const std::shared_ptr<TableData> table = reader->stream_->next();
                   if (!table) return Array();
                   return export_chunk(table_type(*table), *table, table->chunks.front());
                 }},
                stream);
}

}  // namespace headrace::api
