// Functions that give each row a value from the rows around it.

#include <algorithm>
#include <limits>

#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

using cxl::Op;

const std::string& name_of_column(std::string_view function, const Lowered& value) {
  if (value.is_column) return value.tree->name.text;
  Diagnostic::error("E200", formatted("`{}` needs a column, not `{}`", function, value.shown()))
      .help("compute it in an earlier `with_columns`")
      .raise();
}

/// The second argument says whether it runs from the end.
Map running_frame(Arguments x) {
  if (!setting<bool>(x[1])) return {{"unit", "rows"}};
  return {{"unit", "rows"}, {"preceding", 0}, {"following", "unbounded"}};
}

/// A null row stays null, and adds nothing.
Lowered cum_sum(Lowering& to, Arguments x) {
  const Lowered term = as_number(to, x[0]);
  return unless_null(to, x[0],
                     setting<bool>(x[1]) ? to.windowed("cum_sum", "sum", {term}, {running_frame(x)})
                                         : to.windowed("cum_sum", "cumulative_sum", {term}));
}

template <MethodName kShown, MethodName kName>
Lowered cum_extreme(Lowering& to, Arguments x) {
  const auto of = [&](const Lowered& value) {
    return to.windowed(kShown.text, kName.text, {value}, {running_frame(x)});
  };
  if (!x[0].may_be_nan()) return unless_null(to, x[0], of(x[0]));
  const Lowered of_numbers = of(nan_as_null(to, x[0]));
  return unless_null(to, x[0], to.infix(of_numbers, Op::Coalesce, x[0]));
}

/// The value, the distance, and what fills the places that it leaves.
Lowered shift(Lowering& to, Arguments x) {
  setting<std::int64_t>(x[1]);
  return to.windowed("shift", "shift", {x.begin(), x[2].is_null_literal() ? x.end() - 1 : x.end()});
}

template <MethodName kShown, MethodName kName>
Lowered fill(Lowering& to, Arguments x) {
  return to.windowed(kShown.text, kName.text,
                     {x.begin(), x[1].is_null_literal() ? x.end() - 1 : x.end()});
}

/// As in Polars, a column of ints stays one, and its mean is cut towards zero.
Lowered fill_with_mean(Lowering& to, Arguments x) {
  const Lowered mean = to.windowed("fill_null", "avg", {x[0]});
  return to.infix(x[0], Op::Coalesce, x[0].is(Kind::Int) ? to.method(mean, "to_int") : mean);
}

/// The window of a rank: by the column, which the second argument may make descend.
Lowering::Change ranked_by(std::string_view function, Arguments x) {
  return {.sort_by = {Map{{"field", name_of_column(function, x[0])},
                          {"order", setting<bool>(x[1]) ? "desc" : "asc"}}}};
}

Lowered rank(Lowering& to, Arguments x) {
  Lowering::Change window = ranked_by("rank", x);
  const std::string& method = setting<std::string>(x[2]);
  const auto of = [&](std::string_view name) {
    return unless_null(to, x[0], to.windowed("rank", name, {}, window));
  };
  if (method == "min" || method == "dense") return of(method == "min" ? "rank" : "dense_rank");
  window.breaks_ties = method == "ordinal";
  if (window.breaks_ties) return of("row_number");
  if (method != "max" && method != "average") {
    Diagnostic::error("E620", formatted("`rank` has no method `{}`", printable(method)))
        .help("use average, min, max, dense or ordinal")
        .raise();
  }
  window.frame = {{"unit", "range"}};
  Lowered last = of("count");
  return method == "max"
             ? last
             : to.method(to.infix(of("rank"), Op::Add, last), "divide", {to.literal(2)});
}

/// Its arguments are the value, the total's name, the fewest values for a result, the frame, the
/// column whose range that is or else null, and the total's own settings.
Lowered rolling(Lowering& to, Arguments x) {
  const std::string& total = setting<std::string>(x[1]);
  const std::string shown = "rolling_" + total;
  Lowering::Change window{*x[3].literal->get<Map>()};
  if (!x[4].is_null_literal()) window.sort_by = {name_of_column(shown + "_by", x[4])};
  const auto of = [&](std::string_view name, const std::vector<Lowered>& arguments) {
    return to.windowed(shown, name, arguments, window);
  };
  const Lowered number = as_number(to, x[0]);
  Lowered result;
  if (total == "quantile") {
    result = as_quantile(to, of(total, {x[0], x[5], quantile_method(to, x[6])}));
  } else if (total == "std" || total == "var") {
    result = of(spread_name(total == "std" ? "stddev" : "variance", x[5]), {x[0]});
  } else if (total == "min" && x[0].may_be_nan()) {
    // Here Polars lets NaN spread, which `max` does by itself.
    const Lowered largest = of("max", {x[0]});
    result = to.choice(to.method(largest, "is_nan"), largest, of(total, {x[0]}));
  } else {
    result =
        of(total == "mean" ? "avg" : total, {total == "sum" || total == "mean" ? number : x[0]});
  }
  const auto fewest = setting<std::int64_t>(x[2]);
  if (fewest == 0 && total == "sum") result = to.infix(result, Op::Coalesce, to.literal(0));
  if (fewest > 1) {
    const Lowered values =
        of("count", x[0].may_be_null() ? std::vector{x[0]} : std::vector<Lowered>());
    result = to.choice(to.infix(values, Op::GreaterOrEqual, x[2]), result, to.literal({}));
  }
  return x[4].is_null_literal() ? result : unless_null(to, x[4], result);
}

constexpr Rule kWindowRules[] = {
    {"cum_sum", 2, cum_sum, kNumbers | bit(Kind::Bool) | bit(Kind::Duration)},
    {"cum_min", 2, cum_extreme<"cum_min", "min">},
    {"cum_max", 2, cum_extreme<"cum_max", "max">},
    {"cum_count", 2,
     [](Lowering& to, Arguments x) {
       return to.windowed("cum_count", "count", {x[0]}, {running_frame(x)});
     }},
    {"shift", 3, shift},
    {"forward_fill", 2, fill<"forward_fill", "fill_forward">},
    {"backward_fill", 2, fill<"backward_fill", "fill_backward">},
    {"fill_with_mean", 1, fill_with_mean, kNumbers},
    {"row_index", 0,
     [](Lowering& to, Arguments /*x*/) {
       return to.infix(to.windowed("row_index", "row_number", {}), Op::Subtract, to.literal(1));
     }},
    {"rank", 3, rank},
    {"percent_rank", 2,
     [](Lowering& to, Arguments x) {
       return to.windowed("percent_rank", "percent_rank", {}, ranked_by("percent_rank", x));
     }},
    {"ntile", 3,
     [](Lowering& to, Arguments x) {
       return to.windowed("ntile", "ntile", {x[2]}, ranked_by("ntile", x));
     }},
    {"rolling", 7, rolling},
};

}  // namespace

Lowered unless_null(Lowering& to, const Lowered& tested, const Lowered& value) {
  if (!tested.may_be_null()) return value;
  return to.choice(to.infix(tested, cxl::Op::NotEqual, to.literal({})), value, to.literal({}));
}

std::span<const Rule> window_rules() { return kWindowRules; }

}  // namespace headrace::api
