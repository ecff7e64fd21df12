// Functions of dates and times.
#include "api/expr/lowering.h"
#include "column/calendar.h"
#include "column/print.h"
#include "column/time_span.h"

namespace headrace::api {
namespace {

/// The spans that `truncate` has a name for.
constexpr std::pair<std::string_view, std::string_view> kNamedSpans[] = {
    {"1y", "year"}, {"1q", "quarter"}, {"1mo", "month"}, {"1w", "week"},
    {"1d", "day"},  {"1h", "hour"},    {"1m", "minute"}, {"1s", "second"},
};

TimeSpan span_setting(const Lowered& argument) {
  const std::string& text = setting<std::string>(argument);
  if (const std::optional<TimeSpan> span = parse_time_span(text)) return *span;
  Diagnostic::error("E200",
                    formatted("`{}` is not a span of time that works here", printable(text)))
      .help("write such as 3d or -1y6mo, with y, q, mo, w, d, h, m, s, ms, us and ns")
      .raise();
}

Lowered duration_literal(Lowering& to, std::int64_t nanos) {
  // One from text is stored in microseconds, and one from a decimal in nanoseconds.
  if (nanos % 1000 == 0)
    return to.method(to.literal(to_text(headrace::Value(Kind::Duration, nanos))), "to_duration");
  const Lowered seconds = to.literal(to_text(headrace::Value(headrace::Decimal(nanos, 9))));
  return to.method(to.method(seconds, "to_decimal"), "to_duration");
}

Lowered truncate(Lowering& to, Arguments x) {
  const std::string& every = setting<std::string>(x[1]);
  for (const auto& [span, name] : kNamedSpans) {
    if (every == span) return to.method(x[0], "truncate", {to.literal(name)});
  }
  return to.method(x[0], "bucket", {x[1]});
}

/// Months go first, then days, then elapsed time, however they were written.
Lowered offset_by(Lowering& to, Arguments x) {
  const TimeSpan span = span_setting(x[1]);
  const std::pair<std::string_view, std::int64_t> counts[] = {
      {"add_months", span.months},
      {"add_days", span.days},
      {"add_seconds", span.nanos / kNanosPerSecond}};
  Lowered result = x[0];
  for (const auto& [adder, count] : counts) {
    if (count != 0) result = to.method(result, adder, {to.literal(count)});
  }
  if (const std::int64_t rest = span.nanos % kNanosPerSecond; rest != 0) {
    result = to.infix(to.method(result, "to_datetime"), cxl::Op::Add, duration_literal(to, rest));
  }
  // A date stays one: that of the day on which the time falls.
  return x[0].is(Kind::Date) && !result.is(Kind::Date) ? to.method(result, "to_date") : result;
}

/// Elapsed time, which in a zone is not the same as days of the calendar.
Lowered add_microseconds(Lowering& to, Arguments x) {
  constexpr std::int64_t kPerSecond = 1'000'000;
  const std::int64_t micros = setting<std::int64_t>(x[1]);
  const std::int64_t seconds = micros / kPerSecond;
  const bool is_whole = micros % kPerSecond == 0;
  const bool has_days = !x[0].is(Kind::Time) && !x[0].is(Kind::Duration);
  if (is_whole && has_days && x[0].type.zone == Zone::None && seconds % kSecondsPerDay == 0)
    return to.method(x[0], "add_days", {to.literal(seconds / kSecondsPerDay)});
  const std::string span = to_text(headrace::Value(headrace::Decimal(micros, 6)));
  const Lowered result =
      is_whole && has_days
          ? to.method(x[0], "add_seconds", {to.literal(seconds)})
          : to.infix(x[0], cxl::Op::Add,
                     to.method(to.literal(micros < 0 ? formatted("-PT{}S", span.substr(1))
                                                     : formatted("PT{}S", span)),
                               "to_duration"));
  return x[0].is(Kind::Date) ? to.method(result, "to_date") : result;
}

Lowered convert_time_zone(Lowering& to, Arguments x) {
  const bool has_zone = x[0].type.zone != Zone::None;
  return to.method(has_zone ? x[0] : to.method(x[0], "in_zone", {to.literal("UTC")}), "in_zone",
                   {x[1]});
}

/// A count of nanoseconds in a larger unit, cut towards zero.
template <MethodName kName, std::int64_t kNanos>
Lowered in_units(Lowering& to, Arguments x) {
  return to.method(to.method(x[0], kName.text), "truncated_divide", {to.literal(kNanos)});
}

/// The same time of day, on another day of its month.
Lowered on_day(Lowering& to, const Lowered& time, const Lowered& day) {
  return to.method(time, "add_days", {to.infix(day, cxl::Op::Subtract, to.method(time, "day"))});
}

Lowered epoch(Lowering& to, Arguments x) {
  const std::string& unit = setting<std::string>(x[1]);
  Lowered seconds = to.method(x[0], "epoch_seconds");
  if (unit == "d") return to.method(seconds, "floor_divide", {to.literal(kSecondsPerDay)});
  if (unit == "s") return seconds;
  Lowered micros = to.method(x[0], "epoch_microseconds");
  const Lowered thousand = to.literal(1000);
  if (unit == "ms") return to.method(micros, "floor_divide", {thousand});
  if (unit == "us") return micros;
  if (unit != "ns") {
    Diagnostic::error("E200",
                      formatted("the unit must be d, s, ms, us or ns, not `{}`", printable(unit)))
        .raise();
  }
  const Lowered nanos = to.method(to.method(x[0], "to_datetime"), "nanosecond");
  return to.infix(to.infix(micros, cxl::Op::Multiply, thousand), cxl::Op::Add,
                  to.method(nanos, "remainder", {thousand}));
}

Lowered from_epoch(Lowering& to, Arguments x) {
  if (setting<std::string>(x[1]) != "d") return to.method(x[0], "from_epoch", {x[1]});
  const Lowered first = to.method(to.literal(1970), "make_date", {to.literal(1), to.literal(1)});
  return to.method(first, "add_days", {x[0]});
}

/// A count, and the span that it counts.
Lowered counted_duration(Lowering& to, Arguments x) {
  const TimeSpan span = span_setting(x[1]);
  const Int128 nanos = (Int128{span.days} * kSecondsPerDay * kNanosPerSecond) + span.nanos;
  if (span.months != 0 || nanos != static_cast<std::int64_t>(nanos)) {
    Diagnostic::error(
        "E200",
        formatted("{} is no duration, which has no months and at most 292 years", x[1].shown()))
        .raise();
  }
  return to.infix(duration_literal(to, static_cast<std::int64_t>(nanos)), cxl::Op::Multiply, x[0]);
}

/// The start, the end, the span between elements, and which ends belong to the list.
template <bool kOfDates>
Lowered time_ranges(Lowering& to, Arguments x) {
  const TimeSpan step = span_setting(x[2]);
  const std::string& closed = setting<std::string>(x[3]);
  if (step.months <= 0 && step.days <= 0 && step.nanos <= 0) {
    Diagnostic::error("E200", formatted("the interval must be positive, not {}", x[2].shown()))
        .raise();
  }
  if (closed != "both" && closed != "left" && closed != "right" && closed != "none") {
    Diagnostic::error("E200", formatted("`closed` must be both, left, right or none, not `{}`",
                                        printable(closed)))
        .raise();
  }
  const Kind kind = kOfDates ? Kind::Date : Kind::DateTime;
  const auto converted = [&](const Lowered& bound) {
    return bound.is(kind) ? bound : to.method(bound, kOfDates ? "to_date" : "to_datetime");
  };
  Lowered end = converted(x[1]);
  if (closed == "left" || closed == "none") {
    end = kOfDates ? to.method(end, "add_days", {to.literal(-1)})
                   : to.infix(end, cxl::Op::Subtract, duration_literal(to, 1));
  }
  Lowered series = to.method(converted(x[0]), "series", {end, x[2]});
  return closed == "both" || closed == "left" ? series
                                              : to.method(series, "slice", {to.literal(1)});
}

/// The end is left out.
Lowered int_ranges(Lowering& to, Arguments x) {
  return to.method(x[0], "series",
                   {to.infix(x[1], cxl::Op::Subtract, to.method(x[2], "sign")), x[2]});
}

constexpr unsigned kMoment = bit(Kind::DateTime);
constexpr unsigned kTime = kMoment | bit(Kind::Time);
constexpr unsigned kDay = bit(Kind::Date) | kMoment;

constexpr Rule kTimeRules[] = {
    {"year", 1, same<"year">, kDay},
    {"quarter", 1, same<"quarter">, kDay},
    {"month", 1, same<"month">, kDay},
    {"week", 1, same<"iso_week">, kDay},
    {"day", 1, same<"day">, kDay},
    {"ordinal_day", 1, same<"day_of_year">, kDay},
    {"weekday", 1, same<"weekday">, kDay},
    {"hour", 1, same<"hour">, kTime},
    {"minute", 1, same<"minute">, kTime},
    {"second", 1, same<"second">, kTime},
    {"date", 1, same<"to_date">, kDay},
    {"strftime", 2, same<"format_date">, kDay | kTime},
    {"truncate", 2, truncate, kDay},
    {"offset_by", 2, offset_by, kDay},
    {"time", 1, same<"to_time">, kTime},
    {"add_microseconds", 2, add_microseconds, kDay | kTime | bit(Kind::Duration)},
    {"convert_time_zone", 2, convert_time_zone, kMoment},
    {"total_seconds", 1, same<"total_seconds">, bit(Kind::Duration)},
    {"total_days", 1, in_units<"total_nanoseconds", kSecondsPerDay * kNanosPerSecond>,
     bit(Kind::Duration)},
    {"total_hours", 1, in_units<"total_nanoseconds", 3600 * kNanosPerSecond>, bit(Kind::Duration)},
    {"total_minutes", 1, in_units<"total_nanoseconds", 60 * kNanosPerSecond>, bit(Kind::Duration)},
    {"total_milliseconds", 1, in_units<"total_nanoseconds", 1'000'000>, bit(Kind::Duration)},
    {"total_microseconds", 1, in_units<"total_nanoseconds", 1000>, bit(Kind::Duration)},
    {"total_nanoseconds", 1, same<"total_nanoseconds">, bit(Kind::Duration)},
    {"iso_year", 1, same<"iso_year">, kDay},
    {"millisecond", 1, in_units<"nanosecond", 1'000'000>, kTime},
    {"microsecond", 1, in_units<"nanosecond", 1000>, kTime},
    {"nanosecond", 1, same<"nanosecond">, kTime},
    {"month_start", 1, [](Lowering& to, Arguments x) { return on_day(to, x[0], to.literal(1)); },
     kDay},
    {"month_end", 1,
     [](Lowering& to, Arguments x) {
       return on_day(to, x[0], to.method(to.method(x[0], "last_day"), "day"));
     },
     kDay},
    {"epoch", 2, epoch, kDay},
    {"from_epoch", 2, from_epoch, bit(Kind::Int)},
    {"make_date", 3, same<"make_date">, bit(Kind::Int)},
    {"duration", 2, counted_duration, bit(Kind::Int)},
    {"date_ranges", 4, time_ranges<true>, kDay},
    {"datetime_ranges", 4, time_ranges<false>, kDay},
    {"int_ranges", 3, int_ranges, bit(Kind::Int)},
};

}  // namespace

std::span<const Rule> time_rules() { return kTimeRules; }

}  // namespace headrace::api
