#include "plan/function_body.h"

#include <utility>

#include "base/strings.h"
#include "format/arrow/conform.h"

namespace headrace {
namespace {

void check_kind(const Field& field, Kind given) {
  const Kind declared = field.type.kind;
  if (given == declared || given == Kind::Null || declared == Kind::Any) return;
  if (given == Kind::Int && (declared == Kind::Float || declared == Kind::Decimal)) return;
  throw BodyError(formatted("its result has the wrong type: it gave `{}` as {}, but declares {}",
                            field.name, kind_name(given), type_name(field.type)));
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

}  // namespace headrace
