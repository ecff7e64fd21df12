// The table of scalar functions, and its part for operators, nulls and numbers.

#include <algorithm>
#include <map>
#include <numbers>
#include <ranges>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

template <char... kSign>
ExprPtr comparing(FunctionCall& x) {
  return compare(std::string{kSign...}, x[0], x[1], x.span);
}

template <char... kSign>
ExprPtr computing(FunctionCall& x) {
  return arithmetic(std::string{kSign...}, x[0], x[1], x.span);
}

template <cxl::Op kOp>
ExprPtr logic(FunctionCall& x) {
  for (ExprPtr& arg : x.args) arg = as_condition(arg, x.span);
  return chain(kOp, x.args);
}

template <bool kWanted>
ExprPtr truth_test(FunctionCall& x) {
  return operation(cxl::Op::Equal, {as_condition(x[0], x.span), truth(kWanted)}, x.span);
}

ExprPtr in_values(FunctionCall& x) {
  const std::span<ExprPtr> items = std::span(x.args).subspan(1);
  const auto is_literal = [](const ExprPtr& item) { return item->op == cxl::Op::Literal; };
  if (items.size() == 1 || !std::ranges::all_of(items, is_literal)) {
    for (ExprPtr& item : items) item = compare("=", x[0], item, x.span);
    return chain(cxl::Op::Or, items);
  }
  unify(x.args, x.span, /*may_print=*/false);
  std::vector<ExprPtr> known(items.begin(), items.end());
  const bool has_null =
      std::erase_if(known, [](const ExprPtr& item) { return item->literal.is_null(); }) > 0;
  const ExprPtr found = function("is_in", {x[0], cxl::array_of(std::move(known), x.span)}, x.span);
  return has_null ? operation(cxl::Op::Or, {found, cxl::null_of(Kind::Bool, {})}) : found;
}

/// A column of text is read as the type of the values that it is looked for among.
ExprPtr among(FunctionCall& x) {
  const auto has_other_type = [](const ExprPtr& item) {
    return item->type.kind != Kind::String && item->type.kind != Kind::Null;
  };
  const auto typed = std::ranges::find_if(x.args, has_other_type);
  if (x[0]->type.kind == Kind::String && typed != x.args.end())
    x.args[0] = (*typed)->type.zone != Zone::None ? as_instant(x[0], x.span)
                                                  : cast(x[0], (*typed)->type.kind, x.span);
  return in_values(x);
}

ExprPtr case_of(FunctionCall& x) {
  for (std::size_t i = 1; i + 1 < x.size(); i += 2) x.args[i] = compare("=", x[0], x[i], x.span);
  return choice({x.args.begin() + 1, x.args.end()}, x.span);
}

ExprPtr coalesce(FunctionCall& x) {
  unify(x.args, x.span);
  return chain(cxl::Op::Coalesce, x.args);
}

/// Passes over nulls.
template <char kSign>
ExprPtr extreme(FunctionCall& x) {
  unify(x.args, x.span);
  if (x.size() == 2 && !cxl::may_be_null(x[0]->type) && !cxl::may_be_null(x[1]->type))
    return choice({compare(std::string{kSign}, x[1], x[0], x.span), x[1], x[0]}, x.span);
  return function(kSign == '<' ? "smallest" : "largest", {list_of_values(x.args, x.span)}, x.span);
}

ExprPtr number(const FunctionCall& x) {
  const Kind kind = x[0]->type.kind;
  if (is_numeric(kind) || kind == Kind::Any) return x[0];
  if (kind == Kind::Null) return cxl::null_of(Kind::Int, {});
  if (written(x[0], Kind::String) != nullptr) return cast(x[0], Kind::Float, x.span);
  Diagnostic::error("E200", formatted("this needs a number, not {}", type_word(kind)))
      .at(x.span)
      .raise();
}

ExprPtr negate(FunctionCall& x) {
  if (parts_of_interval(x[0])) return arithmetic("*", x[0], integer(-1), x.span);
  return operation(cxl::Op::Negate, {number(x)}, x.span);
}

ExprPtr of_floats(std::string_view name, const FunctionCall& x) {
  std::vector<ExprPtr> args;
  args.reserve(x.size());
  for (const ExprPtr& arg : x.args) args.push_back(as_float(number({{arg}, x.span})));
  return function(name, std::move(args), x.span);
}

#define HEADRACE_OF_FLOATS(name) [](FunctionCall& x) { return of_floats(name, x); }

/// A float stays one, so that infinity and NaN pass.
ExprPtr floor(FunctionCall& x) {
  if (x[0]->type.kind == Kind::Decimal) return function("floor", x.args, x.span);
  return function("floor_divide", {as_float(number(x)), cxl::literal(Value(1.0))}, x.span);
}

ExprPtr ceil(FunctionCall& x) {
  if (x[0]->type.kind == Kind::Decimal) return function("ceil", x.args, x.span);
  return operation(
      cxl::Op::Negate,
      {function("floor_divide", {as_float(number(x)), cxl::literal(Value(-1.0))}, x.span)});
}

ExprPtr logarithm(FunctionCall& x) {
  if (x.size() == 1) return of_floats("log10", x);
  return arithmetic("/", of_floats("log10", {{x[1]}, x.span}), of_floats("log10", {{x[0]}, x.span}),
                    x.span);
}

constexpr std::size_t kAny = ScalarFunction::kAny;

constexpr auto kGeneralFunctions = std::to_array<ScalarFunction>({
    {"=", 2, 2, comparing<'='>},
    {"<>", 2, 2, comparing<'<', '>'>},
    {"<", 2, 2, comparing<'<'>},
    {"<=", 2, 2, comparing<'<', '='>},
    {">", 2, 2, comparing<'>'>},
    {">=", 2, 2, comparing<'>', '='>},
    {"+", 2, 2, computing<'+'>},
    {"-", 2, 2, computing<'-'>},
    {"*", 2, 2, computing<'*'>},
    {"/", 2, 2, computing<'/'>},
    {"//,divide", 2, 2, computing<'/', '/'>},
    {"%,mod", 2, 2, computing<'%'>},
    {"^,**,pow,power", 2, 2, HEADRACE_OF_FLOATS("pow")},
    {"&", 2, 2, nullptr, "bit_and"},
    {"|", 2, 2, nullptr, "bit_or"},
    {"bit not", 1, 1, [](FunctionCall& x) { return function("bit_xor", {x[0], integer(-1)}, x.span); }},
    {"xor", 2, 2, nullptr, "bit_xor"},
    {"<<", 2, 2, nullptr, "shift_left"},
    {">>", 2, 2, nullptr, "shift_right"},
    {"negate", 1, 1, negate},
    {"positive", 1, 1, [](FunctionCall& x) { return number(x); }},
    {"and", 2, kAny, logic<cxl::Op::And>},
    {"or", 2, kAny, logic<cxl::Op::Or>},
    {"not", 1, 1, [](FunctionCall& x) { return negated(as_condition(x[0], x.span)); }},
    {"is null", 1, 1, [](FunctionCall& x) { return is_null(x[0]); }},
    {"is true", 1, 1, truth_test<true>},
    {"is false", 1, 1, truth_test<false>},
    {"is not distinct from", 2, 2, [](FunctionCall& x) { return is_not_distinct(x[0], x[1], x.span); }},
    {"between", 3, 3,
     [](FunctionCall& x) {
       return operation(cxl::Op::And, {compare(">=", x[0], x[1], x.span), compare("<=", x[0], x[2], x.span)}, x.span);
     }},
    {"in", 2, kAny, among},
    {"case,if", 3, kAny, [](FunctionCall& x) {
       if (x.size() % 2 == 0) Diagnostic::error("E200", "`if` takes 3 arguments").at(x.span).raise();
       return choice(x.args, x.span); }},
    {"case of", 4, kAny, case_of},
    {"coalesce,ifnull", 1, kAny, coalesce},
    {"nullif", 2, 2, [](FunctionCall& x) { return choice({compare("=", x[0], x[1], x.span), cxl::literal({}), x[0]}, x.span); }},
    {"least", 1, kAny, extreme<'<'>},
    {"greatest", 1, kAny, extreme<'>'>},
    {"typeof", 1, 1, [](FunctionCall& x) { return text(type_word(x[0]->type.kind)); }},

    {"abs", 1, 1, nullptr, "abs"},
    {"sign", 1, 1, nullptr, "sign"},
    {"round", 1, 2, nullptr, "round_half_up"},
    {"round_even,roundbankers", 2, 2,
     [](FunctionCall& x) { return function(x[0]->type.kind == Kind::Float ? "round_even" : "round_to", x.args, x.span); }},
    {"trunc", 1, 2, nullptr, "trunc"},
    {"pad_scale", 2, 2, nullptr, "pad_scale"},
    {"floor", 1, 1, floor},
    {"ceil,ceiling", 1, 1, ceil},
    {"sqrt", 1, 1, HEADRACE_OF_FLOATS("sqrt")},
    {"cbrt", 1, 1, HEADRACE_OF_FLOATS("cbrt")},
    {"exp", 1, 1, HEADRACE_OF_FLOATS("exp")},
    {"ln", 1, 1, HEADRACE_OF_FLOATS("ln")},
    {"log", 1, 2, logarithm},
    {"log10", 1, 1, logarithm},
    {"log2", 1, 1, HEADRACE_OF_FLOATS("log2")},
    {"sin", 1, 1, HEADRACE_OF_FLOATS("sin")},
    {"cos", 1, 1, HEADRACE_OF_FLOATS("cos")},
    {"tan", 1, 1, HEADRACE_OF_FLOATS("tan")},
    {"asin", 1, 1, HEADRACE_OF_FLOATS("asin")},
    {"acos", 1, 1, HEADRACE_OF_FLOATS("acos")},
    {"atan", 1, 1, HEADRACE_OF_FLOATS("atan")},
    {"atan2", 2, 2, HEADRACE_OF_FLOATS("atan2")},
    {"isnan", 1, 1, HEADRACE_OF_FLOATS("is_nan")},
    {"isinf", 1, 1, HEADRACE_OF_FLOATS("is_infinite")},
    {"isfinite", 1, 1, HEADRACE_OF_FLOATS("is_finite")},
    {"pi", 0, 0, [](FunctionCall& /*x*/) { return cxl::literal(Value(std::numbers::pi)); }},
    {"radians", 1, 1, [](FunctionCall& x) { return arithmetic("*", x[0], cxl::literal(Value(std::numbers::pi / 180)), x.span); }},
    {"degrees", 1, 1, [](FunctionCall& x) { return arithmetic("*", x[0], cxl::literal(Value(180 / std::numbers::pi)), x.span); }},
});

#undef HEADRACE_OF_FLOATS

const std::map<std::string_view, const ScalarFunction*>& functions_by_name() {
  static const auto table = [] {
    std::map<std::string_view, const ScalarFunction*> all;
    for (const auto part :
         {general_functions(), text_functions(), time_functions(), list_functions()}) {
      for (const ScalarFunction& each : part) {
        for (const auto name : std::views::split(each.names, ','))
          all.emplace(std::string_view(name), &each);
      }
    }
    return all;
  }();
  return table;
}

}  // namespace

const std::string& FunctionCall::word(std::size_t place) const {
  if (const Value* value = written(args[place], Kind::String)) return value->as<std::string>();
  Diagnostic::error("E200", formatted("argument {} must be a constant text", place + 1))
      .at(span)
      .raise();
}

std::span<const ScalarFunction> general_functions() { return kGeneralFunctions; }

const ScalarFunction* find_scalar_function(std::string_view name) {
  const auto found = functions_by_name().find(name);
  return found == functions_by_name().end() ? nullptr : found->second;
}

std::vector<std::string> scalar_function_names() {
  return std::ranges::to<std::vector<std::string>>(std::views::keys(functions_by_name()));
}

}  // namespace headrace::sql
