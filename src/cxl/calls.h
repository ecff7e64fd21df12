// Calls that span rows. A front end lifts each out of its expression and leaves a column in its
// place, which an Aggregate or a window fills.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cxl/expr.h"

namespace headrace::cxl {

enum class AggregateFunction : std::uint8_t {
  Count,  ///< Of rows, without an argument; of values that are not null, with one.
  Sum,
  Avg,
  Min,
  Max,
  Collect,
  WeightedAvg,  ///< Both arguments have one kind, as in the two that follow.
  Covariance,
  Correlation,
  CountDistinct,
  Quantile,
  Stddev,
  Variance,
  First,
  Last,
  ArgMin,  ///< The first argument, in the first row that has the least of the second.
  ArgMax,
  Mode,  ///< Only in a call: the plan builder turns it into an ArgMax.
};

/// Which value a quantile is, where it falls between two.
enum class Interpolation : std::uint8_t { Linear, Midpoint, Lower, Higher, Nearest, Discrete };

/// The arguments of an aggregate function that are the same for all rows.
struct AggregateSettings {
  double fraction = 0.5;
  Interpolation interpolation = Interpolation::Midpoint;
  /// For a spread: the rows are all there are, and not a sample.
  bool of_population = false;

  bool operator==(const AggregateSettings&) const = default;
};

struct OrderedBy {
  ExprPtr value;
  bool descending = false;
  bool nulls_first = false;
};

struct AggregateCall {
  AggregateFunction function{};
  std::vector<ExprPtr> args = {};
  Field result = {};  ///< Named as the call was written: "sum(amount)".
  Span span = {};
  AggregateSettings settings = {};
  /// Only rows that pass count. A function that skips nulls has none, but null arguments there.
  ExprPtr filter = {};
  /// Only the first row with each value of the first argument counts.
  bool is_distinct = false;
  /// The sequence in which it takes the rows, if not their own.
  std::vector<OrderedBy> order = {};
};

/// One end of a frame, as a distance from the current row. A negative one looks back.
struct FrameBound {
  bool is_unbounded = false;
  /// Of rows, or of a number.
  Decimal amount = {0, 0};
  // Of a date or a time.
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t nanos = 0;
  /// The rows at just that distance lie outside.
  bool is_open = false;

  /// The amount, cut to what no partition reaches.
  std::int64_t rows() const {
    constexpr Int128 kBeyondAll = Int128{1} << 61;
    return static_cast<std::int64_t>(std::clamp(amount.coefficient(), -kBeyondAll, kBeyondAll));
  }
  bool is_span() const { return months != 0 || days != 0 || nanos != 0; }
  bool is_current() const { return !is_unbounded && amount.coefficient() == 0 && !is_span(); }
  bool operator==(const FrameBound&) const = default;
};

/// The rows of its partition that a window function sees from one row. By default, all.
struct WindowFrame {
  /// Distances are those of the sort key's values, so rows that tie are inside together.
  bool by_range = false;
  FrameBound start = {.is_unbounded = true};
  FrameBound end = {.is_unbounded = true};

  bool is_whole() const { return start.is_unbounded && end.is_unbounded; }
  bool operator==(const WindowFrame&) const = default;
};

enum class WindowFunction : std::uint8_t {
  Total,  ///< An aggregate function of the frame.
  Nth,    ///< The value in the frame's row number `offset`, from 0.
  RowNumber,
  Rank,
  DenseRank,
};

struct WindowCall {
  WindowFunction function = WindowFunction::Total;
  /// Has the arguments and the result, whatever the function.
  AggregateCall call;
  std::int64_t offset = 0;
  WindowFrame frame = {};
  /// Which of its node's windows it is over.
  std::size_t window = 0;
};

/// Whether both give the same, wherever they were written.
bool same_call(const AggregateCall& a, const AggregateCall& b);
bool same_call(const WindowCall& a, const WindowCall& b);
/// Whether a null argument counts, so that only a filter can leave a row out.
bool sees_nulls(AggregateFunction function);
/// Whether the result can depend on the sequence of the rows, other than through ties.
bool follows_sequence(AggregateFunction function);

/// A call as a front end found it.
struct SpanningSite {
  Name name;  ///< As it was written, for messages.
  std::vector<ExprPtr> args;
  Span span;
  // As in AggregateCall.
  ExprPtr filter = {};
  bool is_distinct = false;
  std::vector<OrderedBy> order = {};
  /// Set if it is over a window.
  std::optional<WindowFrame> frame = {};
  /// Names the call's result, gives it a column, and returns what reads that. Without a `frame`,
  /// the call is a Total.
  std::function<ExprPtr(WindowCall)> lift;
};

/// An entry in the one table of aggregate and window functions.
struct SpanningFunction {
  enum class Place : std::uint8_t { Anywhere, Group, Window };

  std::string_view name;
  Place place{};
  std::size_t fewest_arguments = 1;
  std::size_t most_arguments = 1;
  /// Gives the function's value in terms of the calls that it lifts.
  ExprPtr (*bind)(SpanningSite& site) = nullptr;
};

/// The functions that can be called on a group, or over a window.
std::vector<std::string> spanning_function_names(bool over_window);
/// Checks a call of the function of that name. Faults raise E200, and an unknown name E203.
ExprPtr bind_spanning(std::string_view function, SpanningSite site);

}  // namespace headrace::cxl
