// The types of `+ - * / %`: on numbers, strings and times.
#include <algorithm>
#include <array>
#include <utility>

#include "cxl/checker/typing.h"
#include "cxl/kernels/operators.h"
#include "cxl/operators.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

/// How many digits a number may have before its point. Above 38, that is not known.
int digits_before_point(const Expr& expr) {
  if (expr.op == Op::Literal && expr.literal.kind() == Kind::Decimal) {
    const auto number = expr.literal.as<Decimal>();
    int digits = 0;
    for (Int128 rest = number.coefficient(); rest != 0; rest /= 10) ++digits;
    return std::max(digits - number.scale(), 0);
  }
  if (expr.type.kind != Kind::Decimal) return whole_digits(expr.type);
  const auto of = [&](std::size_t arg) { return digits_before_point(*expr.args[arg]); };
  switch (expr.op) {
    case Op::Convert:
    case Op::Negate: return of(0);
    case Op::Add:
    case Op::Subtract: return std::max(of(0), of(1)) + 1;
    case Op::Multiply: return of(0) + of(1);
    default: return whole_digits(expr.type);
  }
}

/// The sum of the scales, unless that leaves too few of the 38 digits before the point. A value is
/// rounded to it only when it is stored.
int product_scale(const Expr& a, const Expr& b) {
  constexpr int kEnoughDigits = 12;
  constexpr int kDigitsMadeRoomFor = 18;
  const int exact = scale_of(a.type) + scale_of(b.type);
  if (exact > Decimal::kMaxDigits) return Type::kUnknownScale;
  if (exact + kEnoughDigits <= Decimal::kMaxDigits) return exact;
  const int needed = std::min(digits_before_point(a) + digits_before_point(b), kDigitsMadeRoomFor);
  return std::clamp(Decimal::kMaxDigits - needed, std::max(scale_of(a.type), scale_of(b.type)),
                    exact);
}

int result_scale(Op op, const Expr& a, const Expr& b) {
  if (op == Op::Divide || scale_of(a.type) < 0 || scale_of(b.type) < 0) return Type::kUnknownScale;
  return op == Op::Multiply ? product_scale(a, b) : std::max(scale_of(a.type), scale_of(b.type));
}

/// Absent if the operator has no meaning for them.
std::optional<Type> time_type(Op op, ExprPtr& a, ExprPtr& b) {
  std::array<ExprPtr, 2> sides = {as_int(a), as_int(b)};
  const bool has_any = a->type.kind == Kind::Any || b->type.kind == Kind::Any;
  for (ExprPtr& side : sides) {
    if (side->type.kind == Kind::Date) side = convert(side, Kind::DateTime);
    if (side->type.kind == Kind::Null) side = convert(side, Kind::Duration);
  }
  share_zone(sides[0], sides[1]);
  const Type left = sides[0]->type;
  const Type right = sides[1]->type;
  const std::optional<Kind> kind = has_any ? Kind::Any : time_result(op, left.kind, right.kind);
  if (!kind) return std::nullopt;
  a = has_any ? convert(sides[0], Kind::Any) : sides[0];
  b = has_any ? convert(sides[1], Kind::Any) : sides[1];
  Type type = left.kind == kind ? computed_type(left)
                                : (right.kind == kind ? computed_type(right) : Type{*kind});
  type.nullable = may_be_null(left) || may_be_null(right);
  // The default unit would not hold these.
  const bool has_nanos = left.unit == TimeUnit::Nanos || right.unit == TimeUnit::Nanos;
  if (!has_any && (has_nanos || op == Op::Divide)) type.unit = TimeUnit::Nanos;
  return type;
}

const char* arithmetic_advice(Kind kind) {
  if (kind == Kind::Date || kind == Kind::DateTime) {
    return "use `.add_days(n)` or `.diff_days(other)`";
  }
  if (is_time_or_span(kind)) {
    return "add or subtract a duration, such as `\"PT1H\".to_duration()`, or take a duration's "
           "`.total_seconds()`";
  }
  return "arithmetic needs numbers; convert with `.to_int()`, `.to_float()` or `.to_decimal()`";
}

}  // namespace

Type arithmetic_type(Op op, ExprPtr& a, ExprPtr& b, const Span& span) {
  if (is_time_or_span(a->type.kind) || is_time_or_span(b->type.kind)) {
    if (const std::optional<Type> type = time_type(op, a, b)) return *type;
  }
  const std::string action = formatted("apply `{}` to", find_infix(op)->spelling);
  for (const Kind kind : {a->type.kind, b->type.kind}) {
    if (is_numeric(kind) || kind == Kind::Null || kind == Kind::Any) continue;
    if (kind == Kind::String && op == Op::Add) continue;
    fail_operands(action, *a, *b, span, arithmetic_advice(kind));
  }
  const bool is_lenient = a->type.is_lenient || b->type.is_lenient;
  unify_for_arithmetic(a, b, action, span);
  Type type = computed_type(common_type(a->type, b->type));
  type.is_lenient = is_lenient && type.kind != Kind::Any;
  if (type.kind == Kind::Decimal) type.scale = static_cast<std::int8_t>(result_scale(op, *a, *b));
  return type;
}

void unify_for_arithmetic(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span) {
  const auto is_decimal = [](Type type) { return type.kind == Kind::Decimal && !type.is_unsigned; };
  if (!is_decimal(a->type) && !is_decimal(b->type)) {
    a = as_int(a);
    b = as_int(b);
  }
  const auto round = [](ExprPtr& number, const Expr& other) {
    if (number->type.kind != Kind::Int || other.type.kind != Kind::Float) return;
    Expr conversion = *convert(number, Kind::Float);
    conversion.rounds = conversion.op == Op::Convert;
    number = make(std::move(conversion));
  };
  round(a, *b);
  round(b, *a);
  unify(a, b, action, span);
}

}  // namespace headrace::cxl
