// The types of operators, and the conversions that make their operands agree.
#include "cxl/checker/typing.h"

#include <algorithm>
#include <utility>

#include "base/diagnostic.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "cxl/kernels/conversion.h"
#include "cxl/operators.h"

namespace headrace::cxl {
namespace {

/// As a decimal: an int has scale 0.
int scale_of(Type type) {
  return type.kind == Kind::Int || type.kind == Kind::Null ? 0 : type.scale;
}

std::int8_t result_scale(Op op, Type a, Type b) {
  const int left = scale_of(a);
  const int right = scale_of(b);
  if (op == Op::Divide || left < 0 || right < 0) return Type::kUnknownScale;
  const int scale = op == Op::Multiply ? left + right : std::max(left, right);
  return scale <= Decimal::kMaxDigits ? static_cast<std::int8_t>(scale) : Type::kUnknownScale;
}

/// The kind to which both convert without a cast, if there is one.
std::optional<Kind> common_kind(Kind a, Kind b) {
  if (b < a) std::swap(a, b);
  if (a == b || a == Kind::Null || b == Kind::Any) return b;
  if (a == Kind::Int && is_numeric(b)) return b;
  if (a == Kind::Date && b == Kind::DateTime) return b;
  return std::nullopt;
}

/// It stands where `replaced` was written.
ExprPtr typed_literal(Value value, Kind kind, const Expr& replaced) {
  Type type{kind, value.is_null() || kind == Kind::Any};
  if (kind == Kind::Decimal) {
    type.scale = static_cast<std::int8_t>(value.is_null() ? 0 : value.as<Decimal>().scale());
  }
  return make({.type = type,
               .span = replaced.span,
               .literal = std::move(value),
               .built_from = replaced.built_from});
}

ExprPtr exact_literal(const Expr& number) {
  if (number.literal.is_null()) return null_of(Kind::Decimal, number.span);
  auto exact = parse_decimal(written_text(number));
  if (!exact) exact = decimal::from_float(number.literal.as<double>());
  return exact ? typed_literal(Value(*exact), Kind::Decimal, number) : nullptr;
}

/// A float expression redone in decimals, if all its floats are literals: `1 - 0.21`, or
/// `if member then 0.8 else 1.0`. Otherwise null.
ExprPtr made_exact(const ExprPtr& expr) {
  if (expr->type.kind != Kind::Float) return convert(expr, Kind::Decimal);
  if (expr->op == Op::Literal) return exact_literal(*expr);
  if (expr->op == Op::Convert) {
    return expr->args[0]->type.kind == Kind::Any ? nullptr : made_exact(expr->args[0]);
  }
  const bool chooses = expr->op == Op::If || expr->op == Op::Match;
  if (!chooses && !is_arithmetic(expr->op) && expr->op != Op::Negate && expr->op != Op::Coalesce) {
    return nullptr;
  }
  std::vector<ExprPtr> args = expr->args;
  for (ExprPtr& arg : std::span(args).subspan(chooses ? 1 : 0)) {
    arg = made_exact(arg);
    if (!arg) return nullptr;
  }
  if (expr->op != Op::Match) return apply(expr->op, std::move(args), expr->span);
  return make({Op::Match, args[1]->type, args, expr->span, expr->column});
}

std::string conversion_advice(Kind a, Kind b) {
  if (b < a) std::swap(a, b);
  if (a == Kind::Float && b == Kind::Decimal) {
    return "convert one side: `.to_decimal()` stays exact, `.to_float()` does not";
  }
  if (b != Kind::String) return "convert one side, so that both have one type";
  if (a == Kind::Date) return "write a date as #2024-01-15#, or convert with `.to_date()`";
  return formatted("convert one side, with `.to_string()` or `.to_{}()`",
                   a == Kind::DateTime ? "datetime" : kind_name(a));
}

[[noreturn]] void fail_operands(std::string_view action, const Expr& a, const Expr& b,
                                const Span& span, std::string help) {
  Diagnostic::error("E200", formatted("cannot {} {} and {}", action, kind_name(a.type.kind),
                                      kind_name(b.type.kind)))
      .at(span, formatted("{}, {}", described(a), described(b)))
      .help(std::move(help))
      .raise();
}

Type arithmetic_type(Op op, ExprPtr& a, ExprPtr& b, const Span& span) {
  const std::string action = formatted("apply `{}` to", find_infix(op)->spelling);
  for (const Kind kind : {a->type.kind, b->type.kind}) {
    if (is_numeric(kind) || kind == Kind::Null || kind == Kind::Any) continue;
    if (kind == Kind::String && op == Op::Add) continue;
    const bool is_time = kind == Kind::Date || kind == Kind::DateTime;
    fail_operands(action, *a, *b, span,
                  is_time ? "use `.add_days(n)` or `.diff_days(other)`"
                          : "arithmetic needs numbers; convert with `.to_int()`, `.to_float()` or "
                            "`.to_decimal()`");
  }
  unify_for_arithmetic(a, b, action, span);
  Type type = common_type(a->type, b->type);
  if (type.kind == Kind::Decimal) type.scale = result_scale(op, a->type, b->type);
  return type;
}

Type comparison_type(Op op, ExprPtr& a, ExprPtr& b, const Span& span) {
  for (const Kind kind : {a->type.kind, b->type.kind}) {
    if (is_equality(op) || (kind != Kind::Array && kind != Kind::Map)) continue;
    fail_operands("order", *a, *b, span, "compare an element, or the `.length()`");
  }
  const auto is_only_compared = [](const Expr& number, const Expr& other) {
    return number.type.kind == Kind::Int && other.type.kind == Kind::Float &&
           (number.op != Op::Literal || !converted(number.literal, Kind::Float));
  };
  if (!is_only_compared(*a, *b) && !is_only_compared(*b, *a)) unify(a, b, "compare", span);
  return {Kind::Bool, !is_equality(op) && (may_be_null(a->type) || may_be_null(b->type))};
}

Type logic_type(Op op, std::span<ExprPtr> args) {
  const std::string user = formatted("`{}`", op == Op::Not ? "not" : find_infix(op)->spelling);
  Type type{Kind::Bool};
  for (ExprPtr& arg : args) {
    arg = require(arg, Kind::Bool, user);
    type.nullable |= arg->type.nullable;
  }
  return type;
}

Type negation_type(const Expr& operand, const Span& span) {
  const Kind kind = operand.type.kind;
  if (is_numeric(kind) || kind == Kind::Null || kind == Kind::Any) return operand.type;
  Diagnostic::error("E200", "`-` needs a number").at(span, described(operand)).raise();
}

Type conditional_type(std::vector<ExprPtr>& args, const Span& span) {
  if (args.size() == 2) args.push_back(literal({}));
  args[0] = require(args[0], Kind::Bool, "a condition");
  unify(args[1], args[2], "choose between", span);
  return common_type(args[1]->type, args[2]->type);
}

Type coalesce_type(ExprPtr& value, ExprPtr& fallback, const Span& span) {
  unify(value, fallback, "apply `??` to", span);
  Type type = common_type(value->type, fallback->type);
  type.nullable = may_be_null(value->type) && may_be_null(fallback->type);
  return type;
}

Type operator_type(Op op, std::vector<ExprPtr>& args, const Span& span) {
  if (is_arithmetic(op)) return arithmetic_type(op, args[0], args[1], span);
  if (is_comparison(op)) return comparison_type(op, args[0], args[1], span);
  if (op == Op::Negate) return negation_type(*args[0], span);
  if (op == Op::If) return conditional_type(args, span);
  if (op == Op::Coalesce) return coalesce_type(args[0], args[1], span);
  HEADRACE_CHECK(op == Op::And || op == Op::Or || op == Op::Not);
  return logic_type(op, args);
}

}  // namespace

ExprPtr make(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

ExprPtr placed(const ExprPtr& expr, Span span) {
  auto moved = std::make_shared<Expr>(*expr);
  moved->span = std::move(span);
  return moved;
}

ExprPtr literal(Value value) {
  const Kind kind = value.kind();
  return typed_literal(std::move(value), kind, {});
}

ExprPtr null_of(Kind kind, Span span) { return typed_literal({}, kind, {.span = std::move(span)}); }

ExprPtr column(const Field& field) {
  return make({.op = Op::Column, .type = field.type, .column = field.id});
}

ExprPtr apply(Op op, std::vector<ExprPtr> args, Span span) {
  const Type type = operator_type(op, args, span);
  return make({op, type, std::move(args), std::move(span)});
}

ExprPtr convert(ExprPtr expr, Kind kind) {
  const Type from = expr->type;
  if (from.kind == kind) return expr;
  if (!is_convertible(from.kind, kind)) {
    Diagnostic::error("E200",
                      formatted("expected {}, found {}", kind_name(kind), kind_name(from.kind)))
        .at(expr->span, described(*expr))
        .raise();
  }
  if (from.kind == Kind::Float && kind == Kind::Decimal) {
    if (ExprPtr exact = made_exact(expr)) return exact;
  } else if (expr->op == Op::Literal) {
    if (auto value = converted(expr->literal, kind)) {
      return typed_literal(std::move(*value), kind, *expr);
    }
  }
  Type type{kind, may_be_null(from) || kind == Kind::Any};
  if (kind == Kind::Decimal) type.scale = static_cast<std::int8_t>(scale_of(from));
  return make({.op = Op::Convert,
               .type = type,
               .args = {expr},
               .span = expr->span,
               .built_from = expr->built_from});
}

Type common_type(Type a, Type b) {
  Type type{common_kind(a.kind, b.kind).value_or(Kind::Any)};
  type.nullable = may_be_null(a) || may_be_null(b) || type.kind == Kind::Any;
  if (type.kind == Kind::Decimal) type.scale = result_scale(Op::Add, a, b);
  return type;
}

ExprPtr require(ExprPtr expr, Kind kind, std::string_view user) {
  const Kind found = expr->type.kind;
  if (found == kind || found == Kind::Any || found == Kind::Null) {
    return convert(std::move(expr), kind);
  }
  Diagnostic error = Diagnostic::error("E200", formatted("{} needs {}", user, with_article(kind)));
  error.at(expr->span, described(*expr));
  if (kind == Kind::Bool) error.help("compare it with something, using `==`, `!=`, `<` or `>`");
  error.raise();
}

void unify(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span) {
  const auto make_exact = [](ExprPtr& number, const Expr& other) {
    if (number->type.kind != Kind::Float || other.type.kind != Kind::Decimal) return;
    if (ExprPtr exact = made_exact(number)) number = std::move(exact);
  };
  make_exact(a, *b);
  make_exact(b, *a);
  const auto kind = common_kind(a->type.kind, b->type.kind);
  if (!kind) fail_operands(action, *a, *b, span, conversion_advice(a->type.kind, b->type.kind));
  a = convert(a, *kind);
  b = convert(b, *kind);
}

void unify_for_arithmetic(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span) {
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

std::string described(const Expr& expr) {
  constexpr std::size_t kLongestQuote = 40;
  const std::string text = written_text(expr);
  return formatted("{} is {}",
                   text.empty() ? "the value" : formatted("`{}`", printable(text, kLongestQuote)),
                   with_article(expr.type.kind));
}

}  // namespace headrace::cxl
