#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "cxl/checker/constants.h"
#include "cxl/checker/typing.h"
#include "cxl/evaluate.h"
#include "cxl/operators.h"
#include "cxl/types.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

using cxl::Op;

bool is_constant(const ExprPtr& expr) {
  const bool builds = expr->op == Op::Array || expr->op == Op::Map || expr->op == Op::Convert;
  return expr->op == Op::Literal || (builds && std::ranges::all_of(expr->args, is_constant));
}

bool may_be_nan(const cxl::Expr& expr) {
  if (expr.type.kind != Kind::Float) return false;
  if (expr.op == Op::Literal)
    return !expr.literal.is_null() && std::isnan(expr.literal.as<double>());
  return expr.op != Op::Convert || expr.args[0]->type.kind == Kind::Any;
}

bool is_instant(const ExprPtr& value) {
  return value->type.kind == Kind::DateTime && value->type.zone != Zone::None;
}

/// An int, or a decimal that stands for an int which 64 bits do not hold.
bool is_whole(const ExprPtr& value) {
  const Value* const exact = written(value, Kind::Decimal);
  if (exact == nullptr) return value->type.kind == Kind::Int || cxl::is_uint64(value->type);
  const auto number = exact->as<Decimal>();
  return number.scale() == 0 &&
         number.coefficient() != static_cast<std::int64_t>(number.coefficient());
}

/// Structs that are all written with the same fields get one type for each field.
void unify_fields(std::span<ExprPtr> values, const Span& span) {
  const auto is_alike = [&](const ExprPtr& value) {
    return value->op == Op::Map && value->type.is_struct &&
           std::ranges::equal(value->type.members(), values[0]->type.members(), {}, &Member::name,
                              &Member::name);
  };
  if (!std::ranges::all_of(values, is_alike)) return;
  std::vector<std::vector<ExprPtr>> entries;
  for (const ExprPtr& value : values) entries.push_back(value->args);
  for (std::size_t place = 1; place < entries[0].size(); place += 2) {
    std::vector<ExprPtr> fields;
    fields.reserve(entries.size());
    for (const std::vector<ExprPtr>& each : entries) fields.push_back(each[place]);
    unify(fields, span);
    for (std::size_t i = 0; i < fields.size(); ++i) entries[i][place] = fields[i];
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = cxl::map_from(std::move(entries[i]), span);
}

/// `arms` are conditions and results in turn.
ExprPtr first_that_holds(std::span<const ExprPtr> arms, ExprPtr rest, const Span& span) {
  for (std::size_t end = arms.size(); end > 0; end -= 2)
    rest = operation(Op::If, {arms[end - 2], arms[end - 1], rest}, span);
  return rest;
}

/// The kind to which SQL converts both without being asked.
std::optional<Kind> shared_kind(Kind a, Kind b) {
  if (b < a) std::swap(a, b);
  if (a == b || a == Kind::Null || b == Kind::Any) return b;
  if (a <= Kind::Decimal && b <= Kind::Decimal) return a == Kind::Float ? a : b;
  return a == Kind::Date && b == Kind::DateTime ? std::optional(b) : std::nullopt;
}

ExprPtr widened(const ExprPtr& value, Kind kind, const Span& span) {
  const Kind from = value->type.kind;
  if (from == kind || kind == Kind::Any) return value;
  // As a list or a struct of anything, it would cost the others the types of their members.
  if (from == Kind::Null && is_boxed(kind)) return value;
  if (from == Kind::String || from == Kind::Bool || kind == Kind::String)
    return cast(value, kind, span);
  return kind == Kind::Float ? as_float(value) : folded(cxl::convert(value, kind));
}

/// A time at midnight as its date, so that a column of dates beside it is compared as it is.
void narrow_to_date(ExprPtr& time, const ExprPtr& other) {
  const Value* const value = written(time, Kind::DateTime);
  if (value == nullptr || other->type.kind != Kind::Date) return;
  const auto instant = value->as<DateTime>();
  if (instant.zone == Zone::None && instant == midnight(date_of(instant)))
    time = cxl::literal(Value(date_of(instant)));
}

/// Gives the operands of a comparison one kind. For `=`, any text is read as the other's type.
void align(ExprPtr& a, ExprPtr& b, bool tests_equality, const Span& span) {
  a = without_months(a, span);
  b = without_months(b, span);
  narrow_to_date(a, b);
  narrow_to_date(b, a);
  for (const auto& [one, other] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
    const Kind kind = (*other)->type.kind;
    if (tests_equality && (*one)->type.kind == Kind::String && !written(*other, Kind::String) &&
        kind != Kind::Null && !is_boxed(kind)) {
      *one = is_instant(*other) ? as_instant(*one, span)
                                : without_months(cast(*one, kind, span), span);
    }
  }
  std::array both = {a, b};
  unify(both, span);
  a = both[0];
  b = both[1];
}

/// In CXL every comparison with NaN is false, and in SQL it is above all numbers.
ExprPtr ordering(Op op, const ExprPtr& a, const ExprPtr& b, const Span& span) {
  const bool is_less = op == Op::Less || op == Op::LessOrEqual;
  const bool has_order = a->type.kind != Kind::Array && a->type.kind != Kind::Map;
  if (has_order && !may_be_nan(is_less ? *b : *a)) return operation(op, {a, b}, span);
  if (!has_order || may_be_nan(is_less ? *a : *b))
    return operation(op, {function("compare", {a, b}, span), integer(0)}, span);
  return negated(operation(cxl::opposite(op), {a, b}, span));
}

}  // namespace

const Value* written(const ExprPtr& expr, Kind kind) {
  return expr->op == Op::Literal && expr->literal.kind() == kind ? &expr->literal : nullptr;
}

ExprPtr folded(ExprPtr expr) {
  if (expr->args.empty() || is_boxed(expr->type.kind) ||
      !std::ranges::all_of(expr->args, is_constant))
    return expr;
  RowFailures failures;
  const Column one = cxl::evaluate(*expr, Batch(1), failures);
  if (!failures.empty()) return expr;
  Value value = one.value(0);
  // A literal's scale is that of its digits.
  if (value.kind() == Kind::Decimal && value.as<Decimal>().scale() < expr->type.scale) {
    if (const auto padded = decimal::with_scale(value.as<Decimal>(), expr->type.scale))
      value = Value(*padded);
  }
  cxl::Expr constant = *cxl::typed_literal(std::move(value), expr->type.kind, {.span = expr->span});
  constant.type.is_utc = expr->type.is_utc;
  if (constant.literal.is_null() || expr->type.bits != 0 || expr->type.unit == TimeUnit::Nanos)
    constant.type = expr->type.with_nulls(constant.literal.is_null());
  // Its text no longer shows its digits.
  constant.span = {};
  return cxl::make(std::move(constant));
}

ExprPtr operation(Op op, std::vector<ExprPtr> args, const Span& span) {
  return folded(cxl::apply(op, std::move(args), span));
}

ExprPtr function(std::string_view name, std::vector<ExprPtr> args, const Span& span) {
  return folded(cxl::call(name, std::move(args), span));
}

ExprPtr chain(Op op, std::span<const ExprPtr> conditions) {
  if (conditions.size() == 1) return conditions.front();
  // In halves, so that a long chain is not deep.
  const std::size_t half = (conditions.size() + 1) / 2;
  return operation(op, {chain(op, conditions.first(half)), chain(op, conditions.subspan(half))});
}

ExprPtr as_float(const ExprPtr& number) {
  const Kind kind = number->type.kind;
  if (kind == Kind::Float) return number;
  if (kind != Kind::Int) return folded(cxl::convert(number, Kind::Float));
  return folded(cxl::make({.op = Op::Convert,
                           .type = {Kind::Float, number->type.nullable},
                           .args = {number},
                           .span = number->span,
                           .rounds = true}));
}

ExprPtr as_condition(const ExprPtr& value, const Span& span) {
  return value->type.kind == Kind::Any ? cxl::convert(value, Kind::Bool)
                                       : cast(value, Kind::Bool, span);
}

void unify(std::span<ExprPtr> values, const Span& span, bool may_print) {
  Kind kind = Kind::Null;
  bool has_text = false;
  for (const ExprPtr& value : values) {
    if (written(value, Kind::String) != nullptr) {
      has_text = true;
      continue;
    }
    const Kind own = value->type.kind;
    const std::optional<Kind> both = shared_kind(kind, own);
    if (!both && (!may_print || (kind != Kind::String && own != Kind::String))) {
      Diagnostic::error(
          "E200", formatted("{} and {} have no type in common", type_word(kind), type_word(own)))
          .at(span)
          .help("convert one of them with CAST")
          .raise();
    }
    kind = both.value_or(Kind::String);
  }
  if (kind == Kind::Null && has_text) kind = Kind::String;
  if (kind == Kind::Map) unify_fields(values, span);
  const bool has_instant = kind == Kind::DateTime && std::ranges::any_of(values, is_instant);
  for (ExprPtr& value : values)
    value = has_instant && value->type.kind == Kind::String ? as_instant(value, span)
                                                            : widened(value, kind, span);
}

Type make_alike(std::span<ExprPtr> values, const Span& span, bool may_print) {
  unify(values, span, may_print);
  Type type = values.empty() ? Type{} : values.front()->type;
  for (const ExprPtr& value : values) type = cxl::common_type(type, value->type);
  for (ExprPtr& value : values) value = cxl::convert(value, type);
  return type;
}

ExprPtr is_null(const ExprPtr& value) { return operation(Op::Equal, {value, cxl::literal({})}); }

ExprPtr negated(const ExprPtr& condition) {
  if (condition->op == Op::Not) return condition->args[0];
  const bool tests_null = cxl::is_equality(condition->op) &&
                          condition->args[1]->op == Op::Literal &&
                          condition->args[1]->literal.is_null();
  if (!tests_null) return operation(Op::Not, {condition}, condition->span);
  return operation(condition->op == Op::Equal ? Op::NotEqual : Op::Equal, condition->args,
                   condition->span);
}

ExprPtr compare(std::string_view sign, ExprPtr a, ExprPtr b, const Span& span) {
  const bool tests_equality = sign == "=" || sign == "<>";
  align(a, b, tests_equality, span);
  if (!tests_equality)
    return ordering(std::ranges::find(cxl::kInfixOperators, sign, &cxl::Operator::spelling)->op, a,
                    b, span);
  if (!cxl::may_be_null(a->type) && !cxl::may_be_null(b->type) &&
      !(may_be_nan(*a) && may_be_nan(*b)))
    return operation(sign == "=" ? Op::Equal : Op::NotEqual, {a, b}, span);
  const ExprPtr equal = function("equals", {a, b}, span);
  return sign == "=" ? equal : negated(equal);
}

ExprPtr is_not_distinct(ExprPtr a, ExprPtr b, const Span& span) {
  align(a, b, true, span);
  ExprPtr plain = operation(Op::Equal, {a, b}, span);
  if (!may_be_nan(*a) || !may_be_nan(*b)) return plain;
  return operation(Op::Coalesce, {function("equals", {a, b}, span), plain}, span);
}

ExprPtr compare_in_turn(std::string_view sign, std::span<const ExprPtr> a,
                        std::span<const ExprPtr> b, const Span& span) {
  if (sign.starts_with('>')) return compare_in_turn(sign == ">" ? "<" : "<=", b, a, span);
  std::vector<ExprPtr> parts;
  if (sign == "=" || sign == "<>") {
    for (std::size_t i = 0; i < a.size(); ++i) parts.push_back(is_not_distinct(a[i], b[i], span));
    const ExprPtr same = chain(Op::And, parts);
    return sign == "=" ? same : negated(same);
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    parts.push_back(negated(is_not_distinct(a[i], b[i], span)));
    parts.push_back(operation(Op::Coalesce, {compare("<", a[i], b[i], span), is_null(b[i])}, span));
  }
  parts.push_back(truth(sign == "<="));
  return choice(std::move(parts), span);
}

ExprPtr arithmetic(std::string_view sign, const ExprPtr& a, const ExprPtr& b, const Span& span) {
  if (ExprPtr time = time_arithmetic(sign, a, b, span)) return time;
  std::array both = {a, b};
  if (a->type.kind == Kind::Null && b->type.kind == Kind::Null)
    both[0] = cxl::null_of(Kind::Int, {});
  const auto is_operand = [](const ExprPtr& value) {
    const Kind kind = value->type.kind;
    return is_numeric(kind) || kind == Kind::Null || kind == Kind::Any ||
           written(value, Kind::String);
  };
  if (!std::ranges::all_of(both, is_operand) ||
      (written(a, Kind::String) && written(b, Kind::String))) {
    Diagnostic::error("E200", formatted("cannot apply `{}` to {} and {}", sign,
                                        type_word(a->type.kind), type_word(b->type.kind)))
        .at(span)
        .help(sign == "+" && (a->type.kind == Kind::String || b->type.kind == Kind::String)
                  ? "convert text with CAST, or join it with `||`"
                  : "convert a value with CAST")
        .raise();
  }
  unify(both, span);
  const auto& [x, y] = both;
  const bool are_ints = x->type.kind == Kind::Int && y->type.kind == Kind::Int;
  if (sign == "%") return function("remainder", {x, y}, span);
  if (sign == "//" && are_ints) return function("truncated_divide", {x, y}, span);
  if (sign == "//" && is_whole(a) && is_whole(b))
    return function("floor_divide",
                    {arithmetic("-", x, function("remainder", {x, y}, span), span), y}, span);
  if (sign != "/" && sign != "//")
    return operation(std::ranges::find(cxl::kInfixOperators, sign, &cxl::Operator::spelling)->op,
                     {x, y}, span);
  const ExprPtr divisor = as_float(y);
  const Value* const number = written(divisor, Kind::Float);
  if (number != nullptr && number->as<double>() != 0)
    return operation(Op::Divide, {as_float(x), divisor}, span);
  ExprPtr quotient = function("divide", {as_float(x), divisor}, span);
  if (sign == "/") return quotient;
  return operation(Op::If, {operation(Op::NotEqual, {divisor, cxl::literal(Value(0.0))}), quotient},
                   span);
}

ExprPtr choice(std::vector<ExprPtr> arms, const Span& span) {
  std::vector<ExprPtr> results;
  for (std::size_t i = 1; i < arms.size(); i += 2) results.push_back(arms[i]);
  results.push_back(arms.back());
  unify(results, span);
  arms.pop_back();
  for (std::size_t i = 0; i < arms.size(); ++i)
    arms[i] = i % 2 == 0 ? when_true(as_condition(arms[i], span)) : results[i / 2];
  // Many arms are taken in groups, so that the expression is not deep.
  constexpr std::size_t kGroup = 200;
  if (arms.size() <= 2 * kGroup) return first_that_holds(arms, results.back(), span);
  std::vector<ExprPtr> groups;
  for (std::size_t first = 0; first < arms.size(); first += kGroup) {
    const auto group = std::span(arms).subspan(first, std::min(kGroup, arms.size() - first));
    std::vector<ExprPtr> conditions;
    for (std::size_t i = 0; i < group.size(); i += 2) conditions.push_back(group[i]);
    groups.push_back(chain(Op::Or, conditions));
    groups.push_back(first_that_holds(group.first(group.size() - 2), group.back(), span));
  }
  groups.push_back(results.back());
  return choice(std::move(groups), span);
}

}  // namespace headrace::sql
