// Calls of aggregate and window functions, from SQL's names to those of the one table.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/time_span.h"
#include "cxl/checker/typing.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

using Site = cxl::SpanningSite;

struct SpanningName {
  std::string_view name;
  std::string_view function;
  /// Where SQL's rules differ from the function's.
  ExprPtr (*bind)(std::string_view function, Site site) = cxl::bind_spanning;
  bool needs_window = false;
};

void keep_present(Site& site) {
  if (site.args.empty()) return;
  const ExprPtr present = negated(is_null(site.args[0]));
  site.filter = site.filter ? operation(cxl::Op::And, {site.filter, present}) : present;
}

ExprPtr of_numbers(std::string_view function, Site site) {
  for (ExprPtr& arg : site.args) {
    if (arg->type.kind == Kind::Bool) arg = cast(arg, Kind::Int, site.span);
  }
  return cxl::bind_spanning(function, std::move(site));
}

ExprPtr of_conditions(std::string_view function, Site site) {
  for (ExprPtr& arg : site.args) arg = as_condition(arg, site.span);
  return function == "sum" ? of_numbers(function, std::move(site))
                           : cxl::bind_spanning(function, std::move(site));
}

/// For a function that gives a point among its values. A date or a time is taken as a number.
ExprPtr of_points(std::string_view function, Site site) {
  const Type type = site.args.empty() ? Type{} : site.args[0]->type;
  if (type.kind != Kind::Date && type.kind != Kind::DateTime)
    return cxl::bind_spanning(function, std::move(site));
  const Span span = site.span;
  site.args[0] = sql::function("epoch_microseconds", {site.args[0]}, span);
  const ExprPtr micros = cxl::bind_spanning(function, std::move(site));
  const ExprPtr time =
      sql::function("from_epoch", {cast(micros, Kind::Int, span), text("us")}, span);
  if (type.zone != Zone::None) return cxl::convert(as_instant(time, span), type);
  return micros->type.kind == Kind::Int ? cast(time, type.kind, span) : time;
}

ExprPtr mean(std::string_view function, Site site) {
  if (site.args.size() == 1 && site.args[0]->type.kind > Kind::Decimal)
    return of_points(function, std::move(site));
  const ExprPtr exact = of_numbers(function, std::move(site));
  return exact->type.kind == Kind::Decimal ? as_float(exact) : exact;
}

/// The list of no rows is null.
ExprPtr list(std::string_view function, Site site) {
  const ExprPtr items = cxl::bind_spanning(function, std::move(site));
  return operation(
      cxl::Op::If,
      {operation(cxl::Op::Greater, {sql::function("length", {items}), integer(0)}), items});
}

ExprPtr joined(std::string_view function, Site site) {
  if (site.args.size() == 1) site.args.push_back(text(","));
  if (!site.args.empty()) site.args[0] = cast(site.args[0], Kind::String, site.span);
  return cxl::bind_spanning(function, std::move(site));
}

ExprPtr of_present(std::string_view function, Site site) {
  keep_present(site);
  return cxl::bind_spanning(function, std::move(site));
}

/// A list of fractions gives a list.
template <bool kIsDiscrete>
ExprPtr quantile(std::string_view function, Site site) {
  if (site.args.size() != 2)
    Diagnostic::error("E200", formatted("`{}` takes a value and a fraction", site.name.text))
        .at(site.span)
        .raise();
  const ExprPtr fractions = site.args[1];
  site.args.push_back(text(kIsDiscrete ? "discrete" : "linear"));
  if (fractions->op != cxl::Op::Array || fractions->args.empty())
    return of_points(function, std::move(site));
  std::vector<ExprPtr> each;
  for (const ExprPtr& fraction : fractions->args) {
    site.args[1] = as_float(fraction);
    each.push_back(of_points(function, site));
  }
  return operation(cxl::Op::If, {negated(is_null(each[0])), list_of_values(each, site.span)});
}

/// Of two intervals in the middle, DuckDB takes the lower.
ExprPtr median(std::string_view function, Site site) {
  if (site.args.size() != 1 || site.args[0]->type.kind != Kind::Duration)
    return of_points(function, std::move(site));
  site.args.push_back(cxl::literal(Value(0.5)));
  return quantile<true>("quantile", std::move(site));
}

/// The default takes the type of the value.
ExprPtr lag(std::string_view function, Site site) {
  if (site.args.size() == 3) {
    const Type type = site.args[0]->type;
    if (type.kind != Kind::Null && !is_boxed(type.kind))
      site.args[2] = type.zone != Zone::None ? as_instant(site.args[2], site.span)
                                             : cast(site.args[2], type.kind, site.span);
  }
  return cxl::bind_spanning(function, std::move(site));
}

ExprPtr lead(std::string_view function, Site site) {
  if (site.args.size() == 1) site.args.push_back(integer(1));
  if (site.args.size() > 1) site.args[1] = arithmetic("-", integer(0), site.args[1], site.span);
  return lag(function, std::move(site));
}

constexpr auto kPlain = cxl::bind_spanning;

constexpr auto kSpanningNames = std::to_array<SpanningName>({
    {"count", "count"},
    {"count_star", "count"},
    {"sum", "sum", of_numbers},
    {"fsum", "sum", of_numbers},
    {"count_if", "sum", of_conditions},
    {"countif", "sum", of_conditions},
    {"avg", "avg", mean},
    {"mean", "avg", mean},
    {"weighted_avg", "weighted_avg", mean},
    {"min", "min"},
    {"max", "max"},
    {"bool_and", "min", of_conditions},
    {"every", "min", of_conditions},
    {"bool_or", "max", of_conditions},
    {"list", "collect", list},
    {"array_agg", "collect", list},
    {"string_agg", "string_agg", joined},
    {"group_concat", "string_agg", joined},
    {"listagg", "string_agg", joined},
    {"stddev", "stddev"},
    {"stddev_samp", "stddev"},
    {"stddev_pop", "stddev_pop"},
    {"variance", "variance"},
    {"var_samp", "variance"},
    {"var_pop", "variance_pop"},
    {"covar_samp", "covariance"},
    {"covar_pop", "covariance_pop"},
    {"corr", "correlation"},
    {"median", "median", median},
    {"quantile_cont", "quantile", quantile<false>},
    {"percentile_cont", "quantile", quantile<false>},
    {"quantile", "quantile", quantile<true>},
    {"quantile_disc", "quantile", quantile<true>},
    {"percentile_disc", "quantile", quantile<true>},
    {"mode", "mode"},
    {"arg_min", "arg_min"},
    {"argmin", "arg_min"},
    {"min_by", "arg_min"},
    {"arg_max", "arg_max"},
    {"argmax", "arg_max"},
    {"max_by", "arg_max"},
    {"first", "first"},
    {"last", "last"},
    {"any_value", "first", of_present},

    {"row_number", "row_number", kPlain, true},
    {"rank", "rank", kPlain, true},
    {"dense_rank", "dense_rank", kPlain, true},
    {"percent_rank", "percent_rank", kPlain, true},
    {"cume_dist", "cume_dist", kPlain, true},
    {"ntile", "ntile", kPlain, true},
    {"lag", "shift", lag, true},
    {"lead", "shift", lead, true},
    {"first_value", "first", kPlain, true},
    {"last_value", "last", kPlain, true},
    {"nth_value", "nth_value", kPlain, true},
});

const SpanningName* spanning_name(const ast::Expr& expr) {
  if (expr.form != ast::Expr::Form::Call) return nullptr;
  const auto* const found = std::ranges::find(kSpanningNames, expr.name.text, &SpanningName::name);
  return found == kSpanningNames.end() ? nullptr : found;
}

/// The column's name for a call, on one line.
std::string shown(const Span& span) { return printable(one_line(span.text()), 80); }

/// `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)` is `quantile_cont(x, 0.5)`.
void take_value_from_order(Site& site, std::string_view function) {
  if (function != "quantile" && function != "mode") return;
  if (site.order.size() != 1 || (site.order[0].descending && site.name.text != "percentile_cont"))
    refuse(site.span, "this order in WITHIN GROUP", "order by one value, ascending");
  if (site.order[0].descending && site.args.size() == 1)
    site.args[0] = arithmetic("-", integer(1), site.args[0], site.span);
  site.args.insert(site.args.begin(), site.order[0].value);
  site.order.clear();
}

/// Returns the function that skips nulls in the place of the named one.
std::string_view ignoring_nulls(const SpanningName& named, Site& site) {
  keep_present(site);
  if (named.function == "first" || named.function == "last") return named.function;
  const bool is_lag = named.name == "lag";
  const Value* const offset = site.args.size() == 2 ? written(site.args[1], Kind::Int) : nullptr;
  if (offset != nullptr && offset->as<std::int64_t>() == 1) site.args.pop_back();
  if (named.function != "shift" || site.args.size() != 1)
    refuse(site.span, "IGNORE NULLS here",
           "it works in `first_value`, `last_value`, and `lag` and `lead` by one row");
  const cxl::FrameBound next{.amount = {is_lag ? -1 : 1, 0}};
  site.frame = is_lag ? cxl::WindowFrame{.end = next} : cxl::WindowFrame{.start = next};
  return is_lag ? "last" : "first";
}

}  // namespace

bool has_aggregate(const ast::Expr& expr) {
  const auto inside = [](const ast::ExprPtr& part) { return has_aggregate(*part); };
  const ast::Window* const over =
      expr.modifiers && expr.modifiers->over ? &*expr.modifiers->over : nullptr;
  const SpanningName* const named = spanning_name(expr);
  if (over == nullptr && ((named != nullptr && !named->needs_window) || expr.is_call("grouping") ||
                          expr.is_call("grouping_id")))
    return true;
  return std::ranges::any_of(expr.args, inside) ||
         (over != nullptr && (std::ranges::any_of(over->partition, inside) ||
                              std::ranges::any_of(over->order, inside, &ast::Ordering::value)));
}

std::vector<std::string> ExpressionBinder::spanning_names() {
  return std::ranges::to<std::vector<std::string>>(
      std::views::transform(kSpanningNames, &SpanningName::name));
}

ExprPtr ExpressionBinder::spanning_call(const ast::Expr& expr) {
  const SpanningName* const named = spanning_name(expr);
  if (named == nullptr) return nullptr;
  const ast::Modifiers modifiers = expr.modifiers ? *expr.modifiers : ast::Modifiers{};
  if (named->needs_window && !modifiers.over) {
    Diagnostic::error("E634", formatted("`{}` needs a window", named->name))
        .at(expr.span)
        .help("add `OVER (PARTITION BY ... ORDER BY ...)`")
        .raise();
  }
  if (!expr.labels.empty())
    refuse(expr.labels.front().span, formatted("a named argument of `{}`", named->name));
  op::Windows* const windows = modifiers.over ? clause_.windows : nullptr;
  op::Group* const group = clause_.group;
  if (modifiers.over ? windows == nullptr : group == nullptr) {
    Diagnostic::error("E634", formatted("{} function cannot stand in {}",
                                        modifiers.over ? "a window" : "an aggregate", clause_.name))
        .at(expr.span)
        .help(modifiers.over ? "test it in QUALIFY, or compute it in a subquery"
                             : "test it in HAVING, or compute it in a subquery")
        .raise();
  }
  const InClause inside(*this, {windows != nullptr ? "a window" : "an aggregate function",
                                windows != nullptr ? group : nullptr});
  Site site{.name = expr.name,
            .span = expr.span,
            .is_distinct = modifiers.is_distinct,
            .order = orderings(modifiers.order)};
  for (const ast::ExprPtr& arg : expr.args) {
    const bool counts_rows = named->function == "count" && expr.args.size() == 1 &&
                             arg->form == ast::Expr::Form::Star && arg->path.empty();
    if (!counts_rows) site.args.push_back(bind(*arg));
  }
  if (site.is_distinct && site.args.empty())
    refuse(expr.span, "DISTINCT of whole rows", "count the rows of a SELECT DISTINCT");
  if (modifiers.filter) site.filter = when_true(as_condition(bind(*modifiers.filter), expr.span));
  if (modifiers.is_within_group) take_value_from_order(site, named->function);

  std::size_t window = 0;
  if (windows != nullptr) {
    const ast::Window whole =
        written_out(*modifiers.over, select != nullptr ? select->windows.size() : 0);
    window = window_place(*windows, whole);
    site.frame = frame_of(whole, windows->windows[window].order);
  } else {
    check_own_rows(site);
    if (only_where)
      site.filter = site.filter ? operation(cxl::Op::And, {only_where, site.filter}) : only_where;
  }
  site.lift = [&](cxl::WindowCall lifted) {
    lifted.window = window;
    const auto add = [&](auto& calls, auto call, auto result_of) {
      auto known = std::ranges::find_if(
          calls, [&](const auto& other) { return cxl::same_call(other, call); });
      if (known == calls.end()) {
        result_of(call) = context_.tables.new_column(shown(expr.span), result_of(call).type);
        known = calls.insert(known, std::move(call));
      }
      return cxl::column(result_of(*known));
    };
    if (windows == nullptr)
      return add(group->calls, lifted.call, [](auto& call) -> Field& { return call.result; });
    return add(windows->calls, lifted, [](auto& call) -> Field& { return call.call.result; });
  };
  const std::vector<ExprPtr> args = site.args;
  try {
    if (!modifiers.ignores_nulls) return named->bind(named->function, std::move(site));
    const std::string_view function = ignoring_nulls(*named, site);
    return cxl::bind_spanning(function, std::move(site));
  } catch (const Error& error) {
    fail_in_words_of_sql(error.diagnostic(), expr, args);
  }
}

/// By the standard, a total of only an outer query's columns is one of that query's groups.
void ExpressionBinder::check_own_rows(const Site& site) const {
  if (outer_ == nullptr) return;
  ColumnSet read;
  for (const ExprPtr& arg : site.args) read.insert(context_.tables.reads(*arg));
  if (read.empty() || std::ranges::any_of(columns_, [&](const NamedColumn& own) {
        return read.contains(own.field.id);
      }))
    return;
  refuse(site.span, "a total of an outer query's columns inside a subquery",
         "compute it in that query's FROM");
}

ExprPtr ExpressionBinder::grouping_bits(const ast::Expr& expr) {
  ExprPtr bits = integer(0);
  for (const ast::ExprPtr& arg : expr.args) {
    const ExprPtr value = clause_.group != nullptr ? bind(*arg) : nullptr;
    const auto is_key = [&](const Assigned& key) {
      return value->op == cxl::Op::Column && value->column == key.column.id;
    };
    if (!value || std::ranges::none_of(clause_.group->keys, is_key))
      Diagnostic::error("E634", "`grouping` takes keys of GROUP BY").at(arg->span).raise();
    const op::Group& group = *clause_.group;
    if (group.sets.empty()) continue;
    const ExprPtr lower = integer(group.keys.end() - std::ranges::find_if(group.keys, is_key) - 1);
    const ExprPtr bit =
        function("bit_and", {function("shift_right", {cxl::column(group.set), lower}), integer(1)});
    bits = arithmetic("+", arithmetic("*", bits, integer(2), expr.span), bit, expr.span);
  }
  return bits;
}

std::vector<cxl::OrderedBy> ExpressionBinder::orderings(std::span<const ast::Ordering> keys) {
  std::vector<cxl::OrderedBy> order;
  for (const auto& [value, descending, nulls_first] : keys)
    order.push_back({bind(*value), descending, nulls_first});
  return order;
}

/// With what it takes from one of the first `visible` named windows.
ast::Window ExpressionBinder::written_out(const ast::Window& window, std::size_t visible) const {
  ast::Window whole = window;
  while (const std::optional<Name> base = std::exchange(whole.base, {})) {
    std::vector<std::string> names;
    names.reserve(visible);
    for (std::size_t i = 0; i < visible; ++i)
      names.push_back(lower_case(select->windows[i].first.text));
    visible =
        static_cast<std::size_t>(std::ranges::find(names, lower_case(base->text)) - names.begin());
    if (visible == names.size())
      Diagnostic::error("E203", formatted("unknown window `{}`", printable(base->text)))
          .at(base->span)
          .suggest(base->text, names)
          .raise();
    const ast::Window& named = select->windows[visible].second;
    if (!whole.partition.empty() || (!whole.order.empty() && !named.order.empty()) ||
        (whole.frame && named.frame))
      Diagnostic::error("E634", formatted("a window can only add to `{}`", printable(base->text)))
          .at(base->span)
          .raise();
    whole = {named.base, named.partition, whole.order.empty() ? named.order : whole.order,
             whole.frame ? whole.frame : named.frame};
  }
  return whole;
}

std::size_t ExpressionBinder::window_place(op::Windows& windows, const ast::Window& window) {
  op::Windows::Over over{.order = orderings(window.order)};
  for (const ast::ExprPtr& key : window.partition) over.keys.push_back(bind(*key));
  const auto is_same = [&](const op::Windows::Over& other) {
    return cxl::same_call(cxl::AggregateCall{.args = over.keys, .order = over.order},
                          {.args = other.keys, .order = other.order});
  };
  auto known = std::ranges::find_if(windows.windows, is_same);
  if (known == windows.windows.end()) known = windows.windows.insert(known, over);
  return static_cast<std::size_t>(known - windows.windows.begin());
}

cxl::WindowFrame ExpressionBinder::frame_of(const ast::Window& window,
                                            std::span<const cxl::OrderedBy> order) {
  if (!window.frame)
    return window.order.empty() ? cxl::WindowFrame{}
                                : cxl::WindowFrame{.by_range = true, .end = {}};
  const auto& [by_range, start, end] = *window.frame;
  const bool counts_days = by_range && order.size() == 1 && order[0].value->type.kind == Kind::Date;
  return {by_range, bound_of(start, by_range, counts_days), bound_of(end, by_range, counts_days)};
}

cxl::FrameBound ExpressionBinder::bound_of(const ast::Bound& bound, bool by_range,
                                           bool counts_days) {
  if (!bound.distance) return {.is_unbounded = bound.form == ast::Bound::Form::Unbounded};
  const std::int64_t sign = bound.form == ast::Bound::Form::Preceding ? -1 : 1;
  const Span& span = bound.distance->span;
  ExprPtr distance = bind(*bound.distance);
  if (counts_days && distance->type.kind == Kind::Int)
    distance = interval_of(distance, "day", span);
  if (by_range && (parts_of_interval(distance) || written(distance, Kind::String) != nullptr)) {
    const std::string letters = span_text(distance, span);
    if (const std::optional<TimeSpan> length = parse_time_span(letters);
        length && !letters.starts_with('-'))
      return {.months = sign * length->months,
              .days = sign * length->days,
              .nanos = sign * length->nanos};
  } else if (const ExprPtr number =
                 is_numeric(distance->type.kind) ? cast(distance, Kind::Decimal, span) : distance;
             written(number, Kind::Decimal) != nullptr) {
    const Decimal amount = decimal::normalised(number->literal.as<Decimal>());
    if (amount.coefficient() >= 0 && (by_range || amount.scale() == 0))
      return {.amount = {sign * amount.coefficient(), amount.scale()}};
  }
  Diagnostic::error("E630", by_range ? "this must be a constant number or interval, 0 or more"
                                     : "this must be a constant number of rows, 0 or more")
      .at(span)
      .raise();
}

}  // namespace headrace::sql
