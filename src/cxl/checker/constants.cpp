#include "cxl/checker/constants.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/diagnostic.h"
#include "column/fit.h"
#include "column/narrow_floats.h"
#include "column/parse.h"
#include "cxl/checker/typing.h"
#include "cxl/evaluate.h"
#include "cxl/kernels/conversion.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

/// Absent also if it is null, or fails.
std::optional<Value> constant_value(const Expr& expr) {
  if (expr.op == Op::Closure || !columns_read(expr).empty() || logs(expr)) return std::nullopt;
  RowFailures failures;
  Value value = evaluate(expr, Batch(1), failures).value(0);
  if (!failures.empty() || value.is_null()) return std::nullopt;
  return value;
}

bool is_written_as_string(Kind kind) { return kind >= Kind::Time && kind <= Kind::Uuid; }

bool changes_constants(Type type) {
  return (type.kind == Kind::Float && type.bits > 0) || is_written_as_string(type.kind) ||
         std::ranges::any_of(type.members(), changes_constants, &Member::type);
}

/// A number beyond the range of that width stays as it is: it equals no such float.
Value rounded_to_width(const Value& number, int bits) {
  const double wide = number.kind() == Kind::Int ? static_cast<double>(number.as<std::int64_t>())
                                                 : number.as<double>();
  const double narrow = nearest_of_width(wide, bits);
  return wide != 0 && (narrow == 0 || std::isinf(narrow)) ? number : Value(narrow);
}

Value parsed_constant(const std::string& text, Kind kind, const Span& span) {
  if (std::optional<Value> value = parse_scalar(kind, text)) return *std::move(value);
  const char* const example = kind == Kind::Uuid   ? "123e4567-e89b-12d3-a456-426614174000"
                              : kind == Kind::Time ? "08:30:00"
                                                   : "PT1H30M";
  Diagnostic::error("E200", formatted("`{}` is not {}", printable(text), with_article(kind)))
      .at(span)
      .help(formatted("write it as in \"{}\"", example))
      .raise();
}

Value adapted(const Value& value, Type type, const Span& span) {
  const Kind kind = value.kind();
  if (type.kind == Kind::Float && type.bits > 0 && (kind == Kind::Int || kind == Kind::Float))
    return rounded_to_width(value, type.bits);
  if (kind == Kind::String && is_written_as_string(type.kind))
    return parsed_constant(value.as<std::string>(), type.kind, span);
  if (kind != type.kind || !type.has_members()) return value;
  if (kind == Kind::Array) {
    Value::Array items = value.array();
    for (Value& item : items) item = adapted(item, type.element(), span);
    return Value(std::move(items));
  }
  Value::Map entries = value.map();
  for (auto& [key, item] : entries) item = adapted(item, type.entry(key), span);
  return Value(std::move(entries));
}

bool fits_details(const Value& value, Type type) {
  if (value.kind() != type.kind || type.annotation == Annotation::Json) return false;
  if (type.kind == Kind::Decimal && value.as<Decimal>().scale() > type.scale) return false;
  RowFailures misfits;
  fitted(Column::constant(type.kind, value, 1), type, misfits);
  return misfits.empty();
}

ExprPtr with_type(const ExprPtr& expr, Type type) {
  Expr typed = *expr;
  typed.type = type.with_nulls(false);
  typed.type.is_lenient = false;
  return make(std::move(typed));
}

}  // namespace

ExprPtr typed_literal(Value value, Kind kind, const Expr& replaced) {
  Type type{kind, value.is_null() || kind == Kind::Any};
  if (kind == Kind::Decimal) {
    type.scale = static_cast<std::int8_t>(value.is_null() ? 0 : value.as<Decimal>().scale());
  }
  if (kind == Kind::DateTime && !value.is_null()) type.zone = value.as<DateTime>().zone;
  return make({.type = type,
               .span = replaced.span,
               .literal = std::move(value),
               .built_from = replaced.built_from});
}

ExprPtr compared_with(const ExprPtr& expr, Type other) {
  if (expr->type.bits > 0 || !changes_constants(other)) return expr;
  const std::optional<Value> value = constant_value(*expr);
  if (!value) return expr;
  const Value changed = adapted(*value, other, expr->span);
  const ExprPtr result = typed_literal(changed, changed.kind(), *expr);
  if (changed.kind() == Kind::Float && fits_details(changed, other))
    return with_type(result, other);
  return changed.kind() == other.kind || is_boxed(changed.kind()) ? result : expr;
}

ExprPtr chosen_beside(const ExprPtr& expr, Type other) {
  if (is_boxed(other.kind)) {
    const bool is_empty = (expr->op == Op::Array || expr->op == Op::Map) && expr->args.empty();
    if (!is_empty || expr->type.kind != other.kind || other.is_struct) return expr;
    other.length = 0;
    const Value empty = other.kind == Kind::Array ? Value(Value::Array()) : Value(Value::Map());
    return with_type(typed_literal(empty, other.kind, *expr), other);
  }
  // An int is never rounded to become a result.
  ExprPtr near = expr->type.kind == Kind::Int ? expr : compared_with(expr, other);
  // A constant in UTC only names an instant, and leaves the other's zone to the result.
  if (near->type.kind == Kind::DateTime && near->type.zone == Zone::Utc && other.zone > Zone::Utc) {
    if (const std::optional<Value> time = constant_value(*near))
      near = typed_literal(Value(to_zone(time->as<DateTime>(), other.zone)), Kind::DateTime, *near);
  }
  if (!has_details(other) || has_details(near->type) || near->type.kind == Kind::Any) return near;
  std::optional<Value> value = constant_value(*near);
  if (value && common_kind(value->kind(), other.kind) == other.kind)
    value = converted(*value, other.kind);
  if (!value || !fits_details(*value, other)) return near;
  if (other.kind == Kind::DateTime) {
    other.zone = value->as<DateTime>().zone;
    other.is_utc = near->type.is_utc;
  }
  return with_type(typed_literal(*std::move(value), other.kind, *near), other);
}

bool shows_offset(std::string_view text) {
  const std::size_t colon = text.find(':');
  return colon != std::string_view::npos &&
         text.find_first_of("Zz+-", colon) != std::string_view::npos;
}

}  // namespace headrace::cxl
