// The one table of aggregate and window functions, for CXL and SQL alike. Many are expressions
// over a few primitive calls, which are all that the operators know.

#include <algorithm>
#include <array>
#include <ranges>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/widening.h"
#include "cxl/checker/typing.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

using Over = AggregateFunction;
using Site = SpanningSite;

constexpr WindowFrame kUpToThisRow{.end = {}};

ExprPtr whole_number(std::int64_t number) { return literal(Value(number)); }
ExprPtr has_value(const ExprPtr& value) { return apply(Op::NotEqual, {value, literal({})}); }

[[noreturn]] void refuse(const Site& site, std::string_view what, std::string help = {}) {
  Diagnostic error = Diagnostic::error("E200", formatted("`{}` {}", site.name.text, what));
  if (!help.empty()) error.help(std::move(help));
  error.at(site.span).raise();
}

void require_numbers(Site& site, std::size_t count = 1) {
  for (ExprPtr& arg : std::span(site.args).first(count)) {
    if (arg->type.kind == Kind::Null) arg = convert(arg, Kind::Int);
    if (is_numeric(arg->type.kind) || arg->type.kind == Kind::Any) continue;
    Diagnostic::error("E200", formatted("`{}` needs a number", site.name.text))
        .at(arg->span, described(*arg))
        .help(
            "declare the column as a number, or convert it with `.to_int()`, `.to_float()` or "
            "`.to_decimal()`")
        .raise();
  }
}

void require_order(const Site& site, const Expr& arg) {
  if (arg.type.kind != Kind::Array && arg.type.kind != Kind::Map) return;
  Diagnostic::error("E200", formatted("`{}` needs values that have an order", site.name.text))
      .at(arg.span, described(arg))
      .raise();
}

/// Removes the last argument, which must be written as a value of that kind.
Value take_setting(Site& site, Kind kind, std::string_view what) {
  const ExprPtr written = site.args.back();
  site.args.pop_back();
  const bool is_negated = written->op == Op::Negate && written->type.kind == Kind::Int;
  ExprPtr value = is_negated ? written->args[0] : written;
  if (kind == Kind::Float && is_numeric(value->type.kind)) value = convert(value, kind);
  if (value->op == Op::Literal && value->literal.kind() == kind &&
      (!is_negated || kind == Kind::Int))
    return is_negated ? Value(-value->literal.as<std::int64_t>()) : value->literal;
  Diagnostic::error("E200", formatted("`{}` takes {}, written out", site.name.text, what))
      .at(written->span ? written->span : site.span)
      .raise();
}

std::int64_t take_count(Site& site, std::int64_t least) {
  const std::string what = formatted("a fixed number of rows, {} or more", least);
  const auto count = take_setting(site, Kind::Int, what).as<std::int64_t>();
  if (count < least) refuse(site, "takes " + what);
  return count;
}

void add_filter(Site& site, ExprPtr condition) {
  site.filter = site.filter ? apply(Op::And, {site.filter, condition}) : std::move(condition);
}

/// Lifts an aggregate function of the site's arguments, with its filter, order and frame.
ExprPtr total(const Site& site, Over function, Type type, AggregateSettings settings = {}) {
  AggregateCall call{function, site.args, {.type = type}, site.span, settings};
  if (site.filter) {
    // An argument is not computed for the other rows, and so cannot fail there.
    if (call.args.empty()) call.args = {whole_number(1)};
    for (ExprPtr& arg : call.args) {
      if (!sees_nulls(function) || can_fail(*arg))
        arg = apply(Op::If, {site.filter, arg}, arg->span);
    }
    if (sees_nulls(function)) call.filter = site.filter;
  }
  if (follows_sequence(function)) call.order = site.order;
  if (site.is_distinct && function == Over::Count) {
    call.function = Over::CountDistinct;
  } else if (function != Over::Min && function != Over::Max && function != Over::CountDistinct) {
    call.is_distinct = site.is_distinct;
  }
  const WindowFrame frame = site.frame.value_or(WindowFrame{});
  if (!frame.is_whole()) {
    if (function == Over::Mode) refuse(site, "cannot be computed over a frame");
    if (call.is_distinct || !call.order.empty())
      refuse(site, "cannot drop repeats, or have an order of its own, over a frame");
  }
  return site.lift({.call = std::move(call), .frame = frame});
}

/// The same, of other arguments and over another frame.
ExprPtr total_over(Site site, WindowFrame frame, Over function, std::vector<ExprPtr> args = {}) {
  site.args = std::move(args);
  site.frame = frame;
  return total(site, function,
               function == Over::Count ? Type{Kind::Int} : site.args[0]->type.or_null());
}

/// Lifts a function of the row's place, which takes its first argument if it has any.
ExprPtr placed_call(const Site& site, WindowCall lifted) {
  if (site.filter || site.is_distinct || !site.order.empty())
    refuse(site, "sees every row of its window, and so takes no filter, DISTINCT or order");
  lifted.call = {Over::First, site.args, {.type = {Kind::Int}}, site.span};
  if (!site.args.empty()) lifted.call.result.type = site.args[0]->type.or_null();
  return site.lift(std::move(lifted));
}

Type mean_type(Site& site) {
  if (site.args[0]->type.kind == Kind::Duration)
    return {.kind = Kind::Duration, .nullable = true, .unit = TimeUnit::Nanos};
  require_numbers(site);
  const Type type = site.args[0]->type;
  return {.kind = type.kind == Kind::Int || is_uint64(type) ? Kind::Float : type.kind,
          .nullable = true,
          .is_lenient = type.is_lenient};
}

// Aggregate functions.

ExprPtr sum(Site& site) {
  if (const Type type = site.args[0]->type; type.kind == Kind::Duration)
    return total(site, Over::Sum, {.kind = type.kind, .nullable = true, .unit = type.unit});
  require_numbers(site);
  const Type type = site.args[0]->type;
  return total(site, Over::Sum, (is_uint64(type) ? kUint64Sum : computed_type(type)).or_null());
}

ExprPtr average(Site& site) { return total(site, Over::Avg, mean_type(site)); }

ExprPtr weighted_average(Site& site) {
  require_numbers(site, 2);
  unify_for_arithmetic(site.args[0], site.args[1], "apply `weighted_avg` to", site.span);
  return total(site, Over::WeightedAvg, mean_type(site));
}

template <Over kFunction>
ExprPtr count(Site& site) {
  return total(site, kFunction, {Kind::Int});
}

template <Over kFunction>
ExprPtr pick(Site& site) {
  if (!sees_nulls(kFunction) && kFunction != Over::Mode) require_order(site, *site.args.back());
  return total(site, kFunction, site.args[0]->type.or_null());
}

template <Over kFunction>
ExprPtr of_bools(Site& site) {
  site.args[0] = require(site.args[0], Kind::Bool, formatted("`{}`", site.name.text));
  return pick<kFunction>(site);
}

ExprPtr collect(Site& site) { return total(site, Over::Collect, list_holding(site.args[0]->type)); }

ExprPtr joined_texts(Site& site) {
  const Value separator = take_setting(site, Kind::String, "a separator");
  add_filter(site, has_value(site.args[0]));
  const ExprPtr parts = collect(site);
  return apply(Op::If,
               {apply(Op::Greater, {call("length", {parts}), whole_number(0)}),
                call("join", {parts, literal(separator)}, site.span)},
               site.span);
}

ExprPtr quantile_with(Site& site, AggregateSettings settings) {
  const Type mean = mean_type(site);
  // The values of a group are held in one kind.
  if (mean.kind == Kind::Any) site.args[0] = convert(site.args[0], Kind::Float);
  const bool is_between = settings.interpolation <= Interpolation::Midpoint;
  return total(site, Over::Quantile, is_between ? mean : site.args[0]->type.or_null(), settings);
}

ExprPtr quantile(Site& site) {
  AggregateSettings settings{.interpolation = Interpolation::Linear};
  if (site.args.size() == 3) {
    const std::vector<std::string> methods = {"linear", "midpoint", "lower",
                                              "higher", "nearest",  "discrete"};
    const Value method = take_setting(site, Kind::String, "the name of a method");
    const auto found = std::ranges::find(methods, method.as<std::string>());
    if (found == methods.end()) refuse(site, "has no such method", "use " + listed(methods, "or"));
    settings.interpolation = static_cast<Interpolation>(found - methods.begin());
  }
  settings.fraction = take_setting(site, Kind::Float, "a fraction from 0 to 1").as<double>();
  if (!(settings.fraction >= 0) || settings.fraction > 1)
    refuse(site, "takes a fraction from 0 to 1");
  return quantile_with(site, settings);
}

template <Over kFunction, bool kOfPopulation = false>
ExprPtr spread(Site& site) {
  require_numbers(site, site.args.size());
  if (site.args.size() == 2) {
    for (ExprPtr& arg : site.args) arg = call("to_float", {arg}, arg->span);
  }
  return total(site, kFunction, {Kind::Float, true}, {.of_population = kOfPopulation});
}

// Window functions.

template <WindowFunction kFunction>
ExprPtr position(Site& site) {
  return placed_call(site, {kFunction});
}

ExprPtr rows_in_partition(const Site& site) { return total_over(site, {}, Over::Count); }

ExprPtr percent_rank(Site& site) {
  const auto less_one = [](ExprPtr number) {
    return call("to_float", {apply(Op::Subtract, {std::move(number), whole_number(1)})});
  };
  const ExprPtr before = less_one(position<WindowFunction::Rank>(site));
  return call("divide",
              {before, call("max", {less_one(rows_in_partition(site)), literal(Value(1.0))})});
}

ExprPtr cumulative_distribution(Site& site) {
  return call("divide", {total_over(site, {.by_range = true, .end = {}}, Over::Count),
                         rows_in_partition(site)});
}

/// The first tiles have one row more than the others.
ExprPtr tile(Site& site) {
  const ExprPtr tiles = whole_number(take_count(site, 1));
  const ExprPtr one = whole_number(1);
  const ExprPtr place = apply(Op::Subtract, {position<WindowFunction::RowNumber>(site), one});
  const ExprPtr rows = rows_in_partition(site);
  const ExprPtr small = apply(Op::Divide, {rows, tiles});
  const ExprPtr large_tiles = apply(Op::Modulo, {rows, tiles});
  const ExprPtr if_large = apply(Op::Divide, {place, apply(Op::Add, {small, one})});
  const ExprPtr if_small = apply(Op::Divide, {apply(Op::Subtract, {place, large_tiles}), small});
  return apply(Op::Add,
               {apply(Op::If, {apply(Op::Less, {if_large, large_tiles}), if_large, if_small}), one},
               site.span);
}

/// The value, a number of rows, and what to give where there is no such row.
ExprPtr shift(Site& site) {
  const ExprPtr otherwise = site.args.size() == 3 ? site.args.back() : nullptr;
  if (otherwise) site.args.pop_back();
  const std::int64_t back =
      site.args.size() == 1
          ? 1
          : take_setting(site, Kind::Int, "a fixed number of rows").as<std::int64_t>();
  const FrameBound there{.amount = {-Int128{back}, 0}};
  const WindowCall shifted{.function = WindowFunction::Nth, .frame = {false, there, there}};
  ExprPtr value = placed_call(site, shifted);
  if (!otherwise) return value;
  site.args = {literal(Value(true))};
  const ExprPtr is_there = placed_call(site, shifted);
  return apply(Op::If, {is_there, value, otherwise}, site.span);
}

ExprPtr nth_value(Site& site) {
  const std::int64_t number = take_count(site, 1);
  return placed_call(site, {WindowFunction::Nth, {}, number - 1, *site.frame});
}

template <bool kForward>
ExprPtr fill(Site& site) {
  FrameBound reach{.is_unbounded = site.args.size() == 1};
  if (!reach.is_unbounded) reach.amount = {Int128{take_count(site, 0)} * (kForward ? -1 : 1), 0};
  add_filter(site, has_value(site.args[0]));
  site.frame =
      kForward ? WindowFrame{.start = reach, .end = {}} : WindowFrame{.start = {}, .end = reach};
  return pick<(kForward ? Over::Last : Over::First)>(site);
}

/// Null counts as false.
template <Over kFunction>
ExprPtr holds(Site& site) {
  site.args[0] = apply(
      Op::Equal,
      {require(site.args[0], Kind::Bool, formatted("`{}`", site.name.text)), literal(Value(true))});
  if (site.frame->is_whole() && !site.filter) return total(site, kFunction, {Kind::Bool});
  return apply(Op::Coalesce, {pick<kFunction>(site), literal(Value(kFunction == Over::Min))});
}

using enum SpanningFunction::Place;

constexpr auto kSpanningFunctions = std::to_array<SpanningFunction>({
    {"sum", Anywhere, 1, 1, sum},
    {"count", Anywhere, 0, 1, count<Over::Count>},
    {"avg", Anywhere, 1, 1, average},
    {"min", Anywhere, 1, 1, pick<Over::Min>},
    {"max", Anywhere, 1, 1, pick<Over::Max>},
    {"collect", Anywhere, 1, 1, collect},
    {"weighted_avg", Anywhere, 2, 2, weighted_average},
    {"count_distinct", Anywhere, 1, 1, count<Over::CountDistinct>},
    {"median", Anywhere, 1, 1, [](Site& site) { return quantile_with(site, {}); }},
    {"quantile", Anywhere, 2, 3, quantile},
    {"stddev", Anywhere, 1, 1, spread<Over::Stddev>},
    {"stddev_pop", Anywhere, 1, 1, spread<Over::Stddev, true>},
    {"variance", Anywhere, 1, 1, spread<Over::Variance>},
    {"variance_pop", Anywhere, 1, 1, spread<Over::Variance, true>},
    {"covariance", Anywhere, 2, 2, spread<Over::Covariance>},
    {"covariance_pop", Anywhere, 2, 2, spread<Over::Covariance, true>},
    {"correlation", Anywhere, 2, 2, spread<Over::Correlation>},
    {"arg_min", Anywhere, 2, 2, pick<Over::ArgMin>},
    {"arg_max", Anywhere, 2, 2, pick<Over::ArgMax>},
    {"mode", Anywhere, 1, 1, pick<Over::Mode>},
    {"string_agg", Anywhere, 2, 2, joined_texts},
    {"first", Anywhere, 1, 1, pick<Over::First>},
    {"last", Anywhere, 1, 1, pick<Over::Last>},
    {"any", Group, 1, 1, of_bools<Over::Max>},
    {"all", Group, 1, 1, of_bools<Over::Min>},

    {"any", Window, 1, 1, holds<Over::Max>},
    {"exists", Window, 1, 1, holds<Over::Max>},
    {"not_exists", Window, 1, 1,
     [](Site& site) { return apply(Op::Not, {holds<Over::Max>(site)}, site.span); }},
    {"all", Window, 1, 1, holds<Over::Min>},
    {"every", Window, 1, 1, holds<Over::Min>},
    {"distinct", Window, 1, 1,
     [](Site& site) {
       site.is_distinct = true;
       return collect(site);
     }},
    {"cumulative_sum", Window, 1, 1,
     [](Site& site) {
       site.frame = kUpToThisRow;
       return sum(site);
     }},
    {"row_number", Window, 0, 0, position<WindowFunction::RowNumber>},
    {"rank", Window, 0, 0, position<WindowFunction::Rank>},
    {"dense_rank", Window, 0, 0, position<WindowFunction::DenseRank>},
    {"percent_rank", Window, 0, 0, percent_rank},
    {"cume_dist", Window, 0, 0, cumulative_distribution},
    {"ntile", Window, 1, 1, tile},
    {"first_value", Window, 1, 1, pick<Over::First>},
    {"last_value", Window, 1, 1, pick<Over::Last>},
    {"nth_value", Window, 2, 2, nth_value},
    {"shift", Window, 1, 3, shift},
    {"fill_forward", Window, 1, 2, fill<true>},
    {"fill_backward", Window, 1, 2, fill<false>},
});

bool is_offered(const SpanningFunction& function, bool over_window) {
  return function.place != (over_window ? Group : Window);
}

bool same_or_absent(const ExprPtr& a, const ExprPtr& b) {
  return a && b ? same_expression(*a, *b) : a == b;
}

}  // namespace

bool sees_nulls(AggregateFunction function) {
  return function == Over::Collect || function == Over::First || function == Over::Last;
}

bool follows_sequence(AggregateFunction function) {
  return sees_nulls(function) || function == Over::ArgMin || function == Over::ArgMax ||
         function == Over::Mode;
}

bool same_call(const AggregateCall& a, const AggregateCall& b) {
  const auto same_key = [](const OrderedBy& x, const OrderedBy& y) {
    return x.descending == y.descending && x.nulls_first == y.nulls_first &&
           same_expression(*x.value, *y.value);
  };
  return a.function == b.function && a.settings == b.settings && a.is_distinct == b.is_distinct &&
         same_or_absent(a.filter, b.filter) && std::ranges::equal(a.args, b.args, same_or_absent) &&
         std::ranges::equal(a.order, b.order, same_key);
}

bool same_call(const WindowCall& a, const WindowCall& b) {
  return a.function == b.function && a.offset == b.offset && a.frame == b.frame &&
         a.window == b.window && same_call(a.call, b.call);
}

std::vector<std::string> spanning_function_names(bool over_window) {
  std::vector<std::string> names;
  for (const SpanningFunction& each : kSpanningFunctions) {
    if (is_offered(each, over_window)) names.emplace_back(each.name);
  }
  return names;
}

ExprPtr bind_spanning(std::string_view function, SpanningSite site) {
  const bool over_window = site.frame.has_value();
  const auto* const found = std::ranges::find_if(kSpanningFunctions, [&](const auto& each) {
    return each.name == function && is_offered(each, over_window);
  });
  if (found == kSpanningFunctions.end()) {
    Diagnostic::error("E203", formatted("unknown {} function `{}`",
                                        over_window ? "window" : "aggregate", printable(function)))
        .at(site.name.span)
        .suggest(function, spanning_function_names(over_window))
        .raise();
  }
  const std::size_t given = site.args.size();
  if (given < found->fewest_arguments || given > found->most_arguments) {
    const std::size_t wanted = std::clamp(given, found->fewest_arguments, found->most_arguments);
    Diagnostic::error("E200", formatted("`{}` takes {}, not {}", site.name.text,
                                        counted(wanted, "argument"), given))
        .at(site.name.span)
        .raise();
  }
  if (site.filter) site.filter = require(site.filter, Kind::Bool, "a filter");
  return or_as_any(site.args, [&] {
    SpanningSite attempt = site;
    return found->bind(attempt);
  });
}

}  // namespace headrace::cxl
