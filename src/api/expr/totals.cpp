// Functions of many rows that have one value for all: of an Aggregate's group, or of a window.

#include <algorithm>

#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

using cxl::Op;

Lowered or_else(Lowering& to, const Lowered& total, const Lowered& argument,
                const Value& otherwise) {
  if (!argument.may_be_null() && !to.may_be_empty()) return total;
  return to.infix(total, Op::Coalesce, to.literal(otherwise));
}

template <MethodName kName>
Lowered plain(Lowering& to, Arguments x) {
  return to.total(kName.text, {x.begin(), x.end()});
}

/// As in Polars, the sum of no values is 0.
Lowered sum(Lowering& to, Arguments x) {
  const Value zero = x[0].is(Kind::Duration) ? Value("PT0S") : Value(0);
  return or_else(to, to.total("sum", {as_number(to, x[0])}), x[0], zero);
}

Lowered rows(Lowering& to, Arguments /*x*/) { return to.total("count", {}); }

Lowered null_count(Lowering& to, Arguments x) {
  const Lowered all = rows(to, {});
  return to.infix(all, Op::Subtract, plain<"count">(to, x));
}

/// NaN counts only if there is nothing else. As it is above all numbers, `min` does that by itself.
Lowered max(Lowering& to, Arguments x) {
  if (!x[0].may_be_nan()) return plain<"max">(to, x);
  const Lowered without_nan = to.total("max", {nan_as_null(to, x[0])});
  return to.infix(without_nan, Op::Coalesce, plain<"max">(to, x));
}

/// Null is one of the values.
Lowered n_unique(Lowering& to, Arguments x) {
  Lowered values = plain<"count_distinct">(to, x);
  if (!x[0].may_be_null()) return values;
  return to.infix(values, Op::Add, to.method(null_count(to, x), "min", {to.literal(1)}));
}

/// For a function that skips nulls in CXL, and in Polars takes them as values.
Lowered keeping_null(Lowering& to, std::string_view name, std::vector<Lowered> arguments) {
  if (!arguments[0].may_be_null()) return to.total(name, arguments);
  arguments[0] = list_holding(to, arguments[0]);
  return to.method(to.total(name, arguments), "at", {to.literal(0)});
}

template <MethodName kName>
Lowered by_extreme(Lowering& to, Arguments x) {
  return keeping_null(to, kName.text, {x[0], x[1].may_be_nan() ? nan_as_null(to, x[1]) : x[1]});
}

/// The value, and `ddof` last.
template <MethodName kName>
Lowered spread(Lowering& to, Arguments x) {
  return to.total(spread_name(kName.text, x.back()), {x.begin(), x.end() - 1});
}

/// The value in the one row that passes a test.
Lowered only(Lowering& to, Arguments x) {
  const Lowered is_single = to.infix(to.total("count", {}, &x[1]), Op::LessOrEqual, to.literal(1));
  return to.method(
      to.total("first", {x[0]}, &x[1]), "require",
      {is_single,
       to.literal("a cell of the pivot has several rows; give it an `aggregate_function`")});
}

constexpr unsigned kAddends = kNumbers | bit(Kind::Bool) | bit(Kind::Duration);

constexpr Rule kTotalRules[] = {
    {"sum", 1, sum, kAddends},
    {"mean", 1, [](Lowering& to, Arguments x) { return to.total("avg", {as_number(to, x[0])}); },
     kAddends},
    {"median", 1, plain<"median">, kNumbers},
    {"quantile", 3,
     [](Lowering& to, Arguments x) {
       return as_quantile(to, to.total("quantile", {x[0], x[1], quantile_method(to, x[2])}));
     },
     kNumbers | bit(Kind::Duration)},
    {"std", 2, spread<"stddev">, kNumbers},
    {"var", 2, spread<"variance">, kNumbers},
    {"cov", 3, spread<"covariance">, kNumbers},
    {"corr", 2, plain<"correlation">, kNumbers},
    {"min", 1, plain<"min">},
    {"max", 1, max},
    {"min_by", 2, by_extreme<"arg_min">},
    {"max_by", 2, by_extreme<"arg_max">},
    {"first_mode", 1, [](Lowering& to, Arguments x) { return keeping_null(to, "mode", {x[0]}); }},
    {"first", 1, plain<"first">},
    {"last", 1, plain<"last">},
    {"only", 2, only},
    {"implode", 1, plain<"collect">},
    {"str_join", 2,
     [](Lowering& to, Arguments x) {
       return to.infix(plain<"string_agg">(to, x), Op::Coalesce, to.literal(""));
     },
     bit(Kind::String)},
    {"len", 0, rows},
    {"row_count", 1, rows},
    {"count", 1, plain<"count">},
    {"null_count", 1, null_count},
    {"n_unique", 1, n_unique},
    {"any", 1,
     [](Lowering& to, Arguments x) { return or_else(to, plain<"max">(to, x), x[0], false); },
     bit(Kind::Bool)},
    {"all", 1,
     [](Lowering& to, Arguments x) { return or_else(to, plain<"min">(to, x), x[0], true); },
     bit(Kind::Bool)},
};

}  // namespace

std::span<const Rule> total_rules() { return kTotalRules; }

Lowered nan_as_null(Lowering& to, const Lowered& number) {
  return to.choice(to.method(number, "is_nan"), to.literal({}), number);
}

std::string spread_name(std::string_view of_sample, const Lowered& ddof) {
  const auto count = setting<std::int64_t>(ddof);
  if (count != 0 && count != 1) Diagnostic::error("E620", "`ddof` must be 0 or 1").raise();
  return formatted("{}{}", of_sample, count == 0 ? "_pop" : "");
}

Lowered quantile_method(Lowering& to, const Lowered& interpolation) {
  return setting<std::string>(interpolation) == "equiprobable" ? to.literal("discrete")
                                                               : interpolation;
}

Lowered as_quantile(Lowering& to, const Lowered& value) {
  return value.is(Kind::Int) ? to.method(value, "to_float") : value;
}

}  // namespace headrace::api
