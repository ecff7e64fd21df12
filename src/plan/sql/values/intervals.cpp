// Intervals, and arithmetic on dates and times.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "cxl/checker/typing.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

constexpr std::int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

struct IntervalUnit {
  std::string_view name;
  std::int64_t months;
  std::int64_t nanos = 0;
};

constexpr IntervalUnit kIntervalUnits[] = {{"century", 1200},
                                           {"decade", 120},
                                           {"year", 12},
                                           {"yr", 12},
                                           {"y", 12},
                                           {"quarter", 3},
                                           {"month", 1},
                                           {"mon", 1},
                                           {"week", 0, 7 * kNanosPerDay},
                                           {"w", 0, 7 * kNanosPerDay},
                                           {"day", 0, kNanosPerDay},
                                           {"d", 0, kNanosPerDay},
                                           {"hour", 0, 3600 * kNanosPerSecond},
                                           {"hr", 0, 3600 * kNanosPerSecond},
                                           {"h", 0, 3600 * kNanosPerSecond},
                                           {"minute", 0, 60 * kNanosPerSecond},
                                           {"min", 0, 60 * kNanosPerSecond},
                                           {"m", 0, 60 * kNanosPerSecond},
                                           {"second", 0, kNanosPerSecond},
                                           {"sec", 0, kNanosPerSecond},
                                           {"s", 0, kNanosPerSecond},
                                           {"millisecond", 0, 1'000'000},
                                           {"ms", 0, 1'000'000},
                                           {"microsecond", 0, 1000},
                                           {"us", 0, 1000}};

const IntervalUnit* unit_named(std::string_view name) {
  for (const std::string_view word :
       {name, name.ends_with('s') ? name.substr(0, name.size() - 1) : name}) {
    const auto* const found = std::ranges::find(kIntervalUnits, word, &IntervalUnit::name);
    if (found != std::end(kIntervalUnits)) return found;
  }
  return nullptr;
}

ExprPtr nanoseconds(std::int64_t count) { return cxl::literal(Value(Kind::Duration, count)); }

bool is_zero(const ExprPtr& part) {
  return part->op == cxl::Op::Literal && !part->literal.is_null() &&
         part->literal.as<std::int64_t>() == 0;
}

ExprPtr whole_interval(const Interval& parts) {
  if (!parts.months) return parts.duration;
  return cxl::map_from({text("months"), parts.months, text("duration"), parts.duration}, {});
}

/// Null unless `rest` is amounts with units, and perhaps a time such as 02:30:00.
ExprPtr read_interval(std::string_view rest) {
  const auto take = [&](std::string_view letters) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    const std::string_view word = rest.substr(0, rest.find_first_not_of(letters));
    rest.remove_prefix(word.size());
    return word;
  };
  constexpr std::string_view kAgo = " ago";
  const bool is_past = rest.ends_with(kAgo);
  if (is_past) rest.remove_suffix(kAgo.size());
  Interval sum{nullptr, nanoseconds(0)};
  do {
    const std::string_view number = take("+-.:0123456789");
    ExprPtr part;
    if (number.contains(':')) {
      if (const auto clock = parse_duration(std::string(number) +
                                            (std::ranges::count(number, ':') == 1 ? ":00" : "")))
        part = nanoseconds(*clock);
    } else {
      const IntervalUnit* const unit = unit_named(take("abcdefghijklmnopqrstuvwxyz"));
      const std::optional<Decimal> amount = parse_decimal(number);
      if (unit != nullptr && amount && (unit->months == 0 || amount->scale() == 0))
        part = interval_of(cxl::literal(Value(*amount)), unit->name, {});
    }
    if (!part) return nullptr;
    sum = *parts_of_interval(time_arithmetic("+", whole_interval(sum), part, {}));
    take("");
  } while (!rest.empty());
  return time_arithmetic("*", whole_interval(sum), integer(is_past ? -1 : 1), {});
}

/// Null unless `value` is an amount with a constant unit after it, as in `n || ' days'`.
ExprPtr amount_with_unit(const ExprPtr& value, const Span& span) {
  const Value* const word =
      value->op == cxl::Op::Add ? written(value->args[1], Kind::String) : nullptr;
  if (word == nullptr) return nullptr;
  std::string name = lower_case(word->as<std::string>());
  std::erase(name, ' ');
  const IntervalUnit* const unit = unit_named(name);
  if (unit == nullptr) return nullptr;
  const ExprPtr& amount = value->args[0];
  // A part of a month fails the row.
  return interval_of(unit->months != 0 ? function("to_int", {amount}, span) : amount, unit->name,
                     span);
}

ExprPtr scaled(const Interval& interval, const ExprPtr& factor, const Span& span) {
  if (factor->type.kind == Kind::Int || factor->type.kind == Kind::Null) {
    const auto times = [&](const ExprPtr& part) {
      return is_zero(part) ? part : operation(cxl::Op::Multiply, {part, factor}, span);
    };
    return whole_interval(
        {interval.months ? times(interval.months) : nullptr, times(interval.duration)});
  }
  if (interval.months)
    Diagnostic::error("E200", "an interval of months takes only a whole factor").at(span).raise();
  const ExprPtr seconds = arithmetic("*", function("total_nanoseconds", {interval.duration}, span),
                                     cxl::literal(Value(Decimal(1, 9))), span);
  return function("to_duration", {arithmetic("*", seconds, factor, span)}, span);
}

ExprPtr around_the_clock(const ExprPtr& time, const ExprPtr& duration, const Span& span) {
  const ExprPtr start = cxl::literal(Value(Kind::Time, 0));
  const ExprPtr sum =
      operation(cxl::Op::Add, {operation(cxl::Op::Subtract, {time, start}, span), duration}, span);
  const ExprPtr nanos =
      function("modulo", {function("total_nanoseconds", {sum}, span), integer(kNanosPerDay)}, span);
  return operation(cxl::Op::Add,
                   {start, operation(cxl::Op::Multiply, {nanoseconds(1), nanos}, span)}, span);
}

/// `time` is a date, a time or another interval.
ExprPtr moved_by(ExprPtr time, const Interval& interval, const Span& span) {
  if (const std::optional<Interval> own = parts_of_interval(time)) {
    const ExprPtr months = own->months && interval.months
                               ? arithmetic("+", own->months, interval.months, span)
                               : (own->months ? own->months : interval.months);
    return whole_interval(
        {months, operation(cxl::Op::Add, {own->duration, interval.duration}, span)});
  }
  if (time->type.kind == Kind::Time) return around_the_clock(time, interval.duration, span);
  time = cast(time, Kind::DateTime, span);
  if (interval.months) time = function("add_months", {time, interval.months}, span);
  return is_zero(interval.duration) ? time
                                    : operation(cxl::Op::Add, {time, interval.duration}, span);
}

}  // namespace

std::optional<Interval> parts_of_interval(const ExprPtr& value) {
  const Type type = value->type;
  if (type.kind == Kind::Duration) return Interval{nullptr, value};
  if (!type.is_struct || type.members().size() != 2 || type.members()[0].name != "months" ||
      type.members()[1].name != "duration" || type.members()[1].type.kind != Kind::Duration) {
    return std::nullopt;
  }
  if (value->op == cxl::Op::Map) return Interval{value->args[1], value->args[3]};
  return Interval{cxl::element_of(value, text("months"), {}),
                  cxl::element_of(value, text("duration"), {})};
}

ExprPtr interval_of_text(const ExprPtr& value, bool is_strict, const Span& span) {
  const Value* const letters = written(value, Kind::String);
  if (letters == nullptr) {
    if (!is_strict)
      refuse(span, "TRY_CAST of a column to INTERVAL",
             "multiply an interval, as in `n * INTERVAL 1 DAY`");
    const ExprPtr counted_units = amount_with_unit(value, span);
    return counted_units ? counted_units : function("to_duration", {value}, span);
  }
  if (ExprPtr found = read_interval(lower_case(letters->as<std::string>()))) return found;
  ExprPtr other = function("try_duration", {value}, span);
  if (!is_strict || !other->literal.is_null()) return other;
  Diagnostic::error("E200",
                    formatted("'{}' is not an INTERVAL", printable(letters->as<std::string>(), 60)))
      .at(span)
      .help("write amounts with units, such as '1 year 2 days'")
      .raise();
}

ExprPtr interval_of(const ExprPtr& amount, std::string_view unit, const Span& span) {
  const IntervalUnit& known = *unit_named(unit);
  ExprPtr count = amount->type.kind == Kind::String ? cast(amount, Kind::Decimal, span) : amount;
  const Value* const exact = written(count, Kind::Decimal);
  if (known.months != 0 || (exact != nullptr && exact->as<Decimal>().scale() == 0))
    count = cast(count, Kind::Int, span);
  if (!is_numeric(count->type.kind)) count = cast(count, Kind::Int, span);
  return scaled({known.months != 0 ? integer(known.months) : nullptr, nanoseconds(known.nanos)},
                count, span);
}

ExprPtr without_months(const ExprPtr& value, const Span& span) {
  const std::optional<Interval> parts = parts_of_interval(value);
  if (!parts || !parts->months) return value;
  return operation(cxl::Op::Add,
                   {interval_of(arithmetic("*", parts->months, integer(30), span), "day", span),
                    parts->duration},
                   span);
}

ExprPtr time_arithmetic(std::string_view sign, ExprPtr a, ExprPtr b, const Span& span) {
  const auto is_moment = [](const ExprPtr& value) {
    return value->type.kind >= Kind::Date && value->type.kind <= Kind::Time;
  };
  const auto is_timely = [&](const ExprPtr& value) {
    return is_moment(value) || parts_of_interval(value);
  };
  if (!is_timely(a) && !is_timely(b)) return nullptr;
  if ((sign == "+" && (!is_timely(a) || is_moment(b))) || (sign == "*" && !parts_of_interval(a)))
    std::swap(a, b);
  if (sign == "+" && written(b, Kind::String) != nullptr && is_moment(a))
    b = interval_of_text(b, true, span);
  if (sign == "-" && (is_moment(a) || is_moment(b)) &&
      (written(a, Kind::String) != nullptr || written(b, Kind::String) != nullptr)) {
    std::array both = {a, b};
    unify(both, span);
    std::tie(a, b) = both;
  }
  const std::optional<Interval> first = parts_of_interval(a);
  const std::optional<Interval> second = parts_of_interval(b);
  const Kind kind = b->type.kind;
  const bool is_number = is_numeric(kind) || kind == Kind::Null;
  if (sign == "*" && first && is_number) return scaled(*first, b, span);
  if (sign == "/" && first && is_number)
    return scaled(*first, arithmetic("/", integer(1), b, span), span);
  if (sign != "+" && sign != "-") return nullptr;
  if (second && (is_timely(a) || a->type.kind == Kind::Null || written(a, Kind::String) != nullptr))
    return moved_by(
        a, sign == "+" ? *second : *parts_of_interval(scaled(*second, integer(-1), span)), span);
  if (a->type.kind == Kind::Date && (kind == Kind::Int || kind == Kind::Null))
    return function("add_days", {a, sign == "+" ? b : operation(cxl::Op::Negate, {b}, span)}, span);
  if (kind == Kind::Null || a->type.kind == Kind::Null) return cxl::literal({});
  if (sign == "+" && a->type.kind == Kind::Time && kind == Kind::Date) std::swap(a, b);
  if (sign == "+" && a->type.kind == Kind::Date && b->type.kind == Kind::Time)
    return moved_by(
        a, {nullptr, operation(cxl::Op::Subtract, {b, cxl::literal(Value(Kind::Time, 0))}, span)},
        span);
  if (sign == "+" || !is_moment(a) || !is_moment(b)) return nullptr;
  if (a->type.kind == Kind::Date && kind == Kind::Date) return function("diff_days", {a, b}, span);
  return operation(cxl::Op::Subtract, {a, b}, span);
}

std::string span_text(const ExprPtr& interval, const Span& span) {
  const std::optional<Interval> parts = parts_of_interval(
      written(interval, Kind::String) != nullptr ? interval_of_text(interval, true, span)
                                                 : interval);
  const Value* const duration = parts ? written(parts->duration, Kind::Duration) : nullptr;
  const bool knows_months =
      parts && (!parts->months || written(parts->months, Kind::Int) != nullptr);
  if (duration == nullptr || !knows_months)
    Diagnostic::error("E200", "this must be a constant INTERVAL").at(span).raise();
  const std::int64_t nanos = duration->as<std::int64_t>();
  const std::int64_t count = parts->months ? parts->months->literal.as<std::int64_t>() : 0;
  if ((nanos < 0 && count > 0) || (nanos > 0 && count < 0))
    Diagnostic::error("E200", "the parts of this INTERVAL must have one sign").at(span).raise();
  std::string letters = nanos < 0 || count < 0 ? "-" : "";
  for (const auto& [amount, unit] :
       {std::pair{count, "mo"}, {nanos / kNanosPerDay, "d"}, {nanos % kNanosPerDay, "ns"}}) {
    if (amount != 0) letters += std::to_string(amount).substr(amount < 0 ? 1 : 0) + unit;
  }
  return letters.empty() ? "0d" : letters;
}

}  // namespace headrace::sql
