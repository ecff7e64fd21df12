#include "plan/function_body.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/strings.h"
#include "column/fit.h"
#include "column/widening.h"
#include "format/arrow/export.h"
#include "format/arrow/import.h"
#include "format/arrow/types.h"
#include "format/typed/conform.h"
#include "format/typed/stored_form.h"

namespace headrace {
namespace {

void check_kind(const Field& field, Kind given) {
  const Kind declared = field.type.kind;
  if (given == declared || given == Kind::Null || declared == Kind::Any) return;
  if (given == Kind::Int && (declared == Kind::Float || declared == Kind::Decimal)) return;
  throw BodyError(formatted("its result has the wrong type: it gave `{}` as {}, but declares {}",
                            field.name, kind_name(given), type_name(field.type)));
}

/// Microseconds become nanoseconds, at every depth, where the plan names no unit.
Type with_finest_units(Type type) {
  if (type.has_members()) return with_member_types(type, with_finest_units);
  if (is_time_or_span(type.kind) && type.unit == TimeUnit::Unknown) type.unit = TimeUnit::Nanos;
  return type;
}

/// Gives the column the type in which the body gets it. A body computes with its numbers, so they
/// have all 64 bits. A time that needs nanoseconds gets them.
Type fit_for_body(const Field& field, Column& column) {
  const Type wide = with_full_widths(field.type);
  for (const bool is_last : {false, true}) {
    const Type type = stored_form(is_last ? with_finest_units(wide) : wide);
    RowFailures misfits;
    Column values = fitted(rounded_to_store(column, wide, type), type, misfits);
    if (misfits.empty()) {
      column = std::move(values);
      return type;
    }
    if (!is_last) continue;
    throw BodyError(formatted("it cannot be given `{}` in Arrow: {} does not fit {}", field.name,
                              misfits.all().front().value, describe(type)));
  }
  std::unreachable();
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
  std::vector<Member> table;
  table.reserve(setting.reads.size());
  std::vector<Column> columns = input.columns;
  for (const Field& field : setting.reads)
    table.push_back({field.name, fit_for_body(field, columns[table.size()])});
  return {arrow_c::export_fields(table), arrow_c::share_batch(table, columns, input.rows)};
}

ArrowResults::ArrowResults(const BodySetting& setting, BodyResult& result)
    : setting_(setting), result_(result), parts_(setting.writes.size()) {}

void ArrowResults::append(const ArrowSchema& schema, const ArrowArray& array) {
  const std::vector<StoredColumn> table = arrow_c::import_fields(schema);
  HEADRACE_CHECK(table.size() == parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Field& field = setting_.writes[i];
    if (!table[i].lacking.empty()) {
      throw BodyError(
          formatted("its result has the wrong type: it gave `{}` as {}, but declares {}",
                    field.name, table[i].lacking, type_name(field.type)));
    }
    RowFailures unheld;
    Column values = arrow_c::import_column(
        {*schema.children[i], table[i].type, *array.children[i],
         static_cast<std::size_t>(array.offset), static_cast<std::size_t>(array.length)},
        unheld);
    if (table[i].type.is_unsigned && values.kind() == Kind::Decimal &&
        field.type.kind != Kind::Decimal)
      values = fitted(values, {Kind::Int}, unheld);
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
