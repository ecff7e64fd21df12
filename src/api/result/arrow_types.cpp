#include "api/result/arrow_types.h"

#include <algorithm>

#include "column/decimal.h"
#include "format/arrow/types.h"
#include "plan/bind/sink/sink_types.h"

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

}  // namespace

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

}  // namespace headrace::api
