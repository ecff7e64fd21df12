#include "plan/function_body.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/strings.h"
#include "column/decimal.h"
#include "format/arrow/conform.h"
#include "format/arrow/export.h"
#include "format/arrow/import.h"
#include "format/arrow/types.h"

namespace headrace {
namespace {

void check_kind(const Field& field, Kind given) {
  const Kind declared = field.type.kind;
  if (given == declared || given == Kind::Null || declared == Kind::Any) return;
  if (given == Kind::Int && (declared == Kind::Float || declared == Kind::Decimal)) return;
  throw BodyError(formatted("its result has the wrong type: it gave `{}` as {}, but declares {}",
                            field.name, kind_name(given), type_name(field.type)));
}

/// A quotient has more digits than its Arrow type.
Column rounded(const Column& decimals, int scale) {
  Column result = Column::allocate(Kind::Decimal, decimals.size());
  std::ranges::transform(decimals.values<Decimal>(), result.mutable_values<Decimal>().begin(),
                         [&](Decimal value) { return decimal::round(value, scale); });
  result.add_nulls_of(decimals);
  return result;
}

/// A time that needs nanoseconds gets them.
void make_fit(StoredType& type, const Column& column) {
  RowFailures misfits;
  arrow_c::check_fits(type, column, misfits);
  if (misfits.empty()) return;
  const StoredType finest = arrow_c::timestamp_type('n', {});
  if (type.kind == Kind::DateTime && !type.format.starts_with(finest.format)) {
    type.format.replace(0, finest.format.size(), finest.format);
    return make_fit(type, column);
  }
  throw BodyError(formatted("it cannot be given `{}` in Arrow: {} does not fit {}", type.name,
                            misfits.all().front().value, arrow_c::describe(type)));
}

}  // namespace

Column as_declared(const Field& field, Column values) {
  check_kind(field, values.kind());
  if (values.kind() == field.type.kind) return values;
  const ReadOptions bare{.columns = {{.type = {field.type.kind, true}}}};
  RowFailures none;
  return conform(std::move(values), bare, 0, none);
}

Value as_declared(const Field& field, Value value) {
  check_kind(field, value.kind());
  if (value.kind() != Kind::Int) return value;
  const std::int64_t number = value.as<std::int64_t>();
  if (field.type.kind == Kind::Float) return Value(static_cast<double>(number));
  return field.type.kind == Kind::Decimal ? Value(Decimal(number, 0)) : value;
}

ArrowInput as_arrow(const BodySetting& setting, const BodyInput& input) {
  StoredType table{
      .kind = Kind::Map, .format = "+s", .nullable = false, .children = setting.arrow_types};
  std::vector<Column> columns = input.columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    StoredType& type = table.children[i];
    if (columns[i].kind() == Kind::Decimal && setting.reads[i].type.scale == Type::kUnknownScale) {
      columns[i] = rounded(columns[i], type.scale);
    }
    make_fit(type, columns[i]);
  }
  return {arrow_c::export_type(table), arrow_c::share_batch(table, columns, input.rows)};
}

ArrowResults::ArrowResults(const BodySetting& setting, BodyResult& result)
    : setting_(setting), result_(result), parts_(setting.writes.size()) {}

void ArrowResults::append(const ArrowSchema& schema, const ArrowArray& array) {
  const StoredType table = arrow_c::import_type(schema, true);
  HEADRACE_CHECK(table.children.size() == parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Field& field = setting_.writes[i];
    const StoredType& type = table.children[i];
    if (type.kind == Kind::Any) {
      throw BodyError(
          formatted("its result has the wrong type: it gave `{}` as {}, but declares {}",
                    field.name, arrow_c::describe(type), type_name(field.type)));
    }
    RowFailures unheld;
    Column values =
        arrow_c::import_column(type, *array.children[i], static_cast<std::size_t>(array.offset),
                               static_cast<std::size_t>(array.length), unheld);
    if (!unheld.empty()) {
      const RowFailure& first = unheld.all().front();
      throw BodyError(
          formatted("it gave `{}` the value {}, and {}", field.name, first.value, first.message));
    }
    parts_[i].push_back(as_declared(field, std::move(values)));
  }
}

void ArrowResults::finish() {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].empty()) parts_[i].push_back(Column::nulls(setting_.writes[i].type.kind, 0));
    result_.columns.push_back(parts_[i].size() == 1 ? parts_[i].front() : concat(parts_[i]));
  }
}

}  // namespace headrace
