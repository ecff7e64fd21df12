// Functions of dates and times.

#include <algorithm>

#include "base/strings.h"
#include "column/calendar.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

/// Text is read as a time.
ExprPtr moment(const ExprPtr& value, const Span& span) {
  const Kind kind = value->type.kind;
  return kind == Kind::String || kind == Kind::Null ? cast(value, Kind::DateTime, span) : value;
}

ExprPtr on_clock(const ExprPtr& value, const Span& span) {
  return value->type.kind == Kind::Date ? cast(value, Kind::DateTime, span) : value;
}

std::string singular(const std::string& written_unit) {
  std::string unit = lower_case(written_unit);
  constexpr std::pair<std::string_view, std::string_view> kShort[] = {
      {"y", "year"},          {"yr", "year"},    {"mon", "month"},      {"w", "week"},
      {"weekofyear", "week"}, {"d", "day"},      {"dayofmonth", "day"}, {"weekday", "dow"},
      {"h", "hour"},          {"hr", "hour"},    {"m", "minute"},       {"min", "minute"},
      {"s", "second"},        {"sec", "second"}, {"ms", "millisecond"}, {"us", "microsecond"}};
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  const auto* const found =
      std::ranges::find(kShort, unit, [](const auto& each) { return each.first; });
  return found == std::end(kShort) ? unit : std::string(found->second);
}

ExprPtr divided(const ExprPtr& number, std::int64_t by) {
  return function("floor_divide", {number, integer(by)});
}
ExprPtr times_plus(const ExprPtr& number, std::int64_t factor, const ExprPtr& rest) {
  return arithmetic("+", arithmetic("*", number, integer(factor), {}), rest, {});
}

[[noreturn]] void fail_unit(std::string_view unit, const std::vector<std::string>& known,
                            const Span& span) {
  Diagnostic::error("E203", formatted("`{}` is not a part that works here", printable(unit)))
      .at(span)
      .suggest(unit, known)
      .raise();
}

ExprPtr part_of_duration(const std::string& unit, const ExprPtr& duration, const Span& span) {
  const ExprPtr nanos = function("total_nanoseconds", {duration}, span);
  if (unit == "epoch") return arithmetic("/", nanos, integer(kNanosPerSecond), span);
  constexpr std::tuple<std::string_view, std::int64_t, std::int64_t> kParts[] = {
      {"day", kSecondsPerDay, 0}, {"hour", 3600, 24}, {"minute", 60, 60}, {"second", 1, 60}};
  for (const auto& [name, seconds, period] : kParts) {
    if (name != unit) continue;
    const ExprPtr whole = arithmetic("//", nanos, integer(seconds * kNanosPerSecond), span);
    return period == 0 ? whole : arithmetic("%", whole, integer(period), span);
  }
  fail_unit(unit, {"day", "hour", "minute", "second", "epoch"}, span);
}

/// A time of day counts from midnight.
ExprPtr micros_of(const ExprPtr& value, const Span& span) {
  const ExprPtr time =
      value->type.kind == Kind::Time
          ? arithmetic("+", cxl::literal(Value(to_date({1970, 1, 1}))), value, span)
          : value;
  return function("epoch_microseconds", {time}, span);
}

ExprPtr date_part(const std::string& unit, const ExprPtr& given, const Span& span) {
  if (given->type.kind == Kind::Duration) return part_of_duration(unit, given, span);
  const ExprPtr value = moment(given, span);
  const auto of_clock = [&](std::string_view name) {
    return function(name, {on_clock(value, span)}, span);
  };
  constexpr std::pair<std::string_view, std::string_view> kParts[] = {{"year", "year"},
                                                                      {"quarter", "quarter"},
                                                                      {"month", "month"},
                                                                      {"week", "iso_week"},
                                                                      {"day", "day"},
                                                                      {"doy", "day_of_year"},
                                                                      {"dayofyear", "day_of_year"},
                                                                      {"isodow", "weekday"},
                                                                      {"isoyear", "iso_year"}};
  std::vector<std::string> known = {"hour", "minute", "second",   "millisecond", "microsecond",
                                    "dow",  "epoch",  "yearweek", "decade",      "century"};
  for (const auto& [name, method] : kParts) {
    if (name == unit) return function(method, {value}, span);
    known.emplace_back(name);
  }
  if (unit == "hour" || unit == "minute" || unit == "second") return of_clock(unit);
  if (unit == "dow" || unit == "dayofweek")
    return arithmetic("%", function("weekday", {value}, span), integer(7), span);
  if (unit == "epoch") return arithmetic("/", micros_of(value, span), integer(1'000'000), span);
  if (unit == "yearweek")
    return times_plus(date_part("isoyear", value, span), 100, date_part("week", value, span));
  if (unit == "decade") return divided(date_part("year", value, span), 10);
  if (unit == "century")
    return divided(arithmetic("+", date_part("year", value, span), integer(99), span), 100);
  if (unit != "millisecond" && unit != "microsecond") fail_unit(unit, known, span);
  const std::int64_t per_second = unit == "millisecond" ? 1000 : 1'000'000;
  return times_plus(of_clock("second"), per_second,
                    divided(of_clock("nanosecond"), kNanosPerSecond / per_second));
}

/// The number of the unit's boundaries between two times.
ExprPtr date_diff(FunctionCall& x) {
  const std::string unit = singular(x.word(0));
  if (unit == "week") {
    x.args[0] = text("day");
    return arithmetic("//", date_diff(x), integer(7), x.span);
  }
  const auto number = [&](const ExprPtr& given) {
    const ExprPtr value = moment(given, x.span);
    const auto part = [&](std::string_view name) { return function(name, {value}, x.span); };
    if (unit == "year") return part("year");
    if (unit == "quarter" || unit == "month")
      return times_plus(part("year"), unit == "month" ? 12 : 4, part(unit));
    if (unit == "day")
      return divided(function("epoch_seconds", {cast(value, Kind::Date, x.span)}, x.span),
                     kSecondsPerDay);
    constexpr std::pair<std::string_view, std::int64_t> kMicros[] = {{"hour", 3'600'000'000},
                                                                     {"minute", 60'000'000},
                                                                     {"second", 1'000'000},
                                                                     {"millisecond", 1000},
                                                                     {"microsecond", 1}};
    for (const auto& [name, micros] : kMicros) {
      if (name == unit) return divided(micros_of(value, x.span), micros);
    }
    fail_unit(unit,
              {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond",
               "microsecond"},
              x.span);
  };
  return arithmetic("-", number(x[2]), number(x[1]), x.span);
}

/// As in DuckDB, buckets count from a Monday, or if they are months from January 2000.
ExprPtr time_bucket(FunctionCall& x) {
  const std::string width = span_text(x[0], x.span);
  const ExprPtr value = moment(x[1], x.span);
  const ExprPtr start = cxl::literal(Value(to_date({2000, 1, width.contains("mo") ? 1 : 3})));
  ExprPtr origin = x.size() > 2 ? x[2] : start;
  if (parts_of_interval(origin)) {
    origin = arithmetic("+", start, origin, x.span);
  } else if (width.contains("mo")) {
    origin = function("truncate", {moment(origin, x.span), text("month")}, x.span);
  }
  const ExprPtr bucket =
      function("bucket", {on_clock(value, x.span), text(width), moment(origin, x.span)}, x.span);
  return cast(bucket, value->type.kind, x.span);
}

/// Translates the signs that mean something else in DuckDB.
ExprPtr date_format(const FunctionCall& x) {
  const Value* const given = written(x[1], Kind::String);
  if (given == nullptr) return x[1];
  std::string format;
  for (bool is_sign = false; const char letter : given->as<std::string>()) {
    if (is_sign && (letter == 'f' || letter == 'g' || letter == 'n')) {
      format += letter == 'f' ? "6f" : (letter == 'g' ? "3f" : "9f");
    } else if (is_sign && (letter == 'c' || letter == 'x' || letter == 'X')) {
      format += letter == 'c' ? "F %T" : (letter == 'x' ? "F" : "T");
    } else {
      format += letter;
    }
    is_sign = !is_sign && letter == '%';
  }
  return text(format);
}

/// Whether the format has one of the signs.
bool has_sign(std::string_view format, std::string_view letters) {
  for (std::size_t at = format.find('%'); at < format.size(); at = format.find('%', at + 1)) {
    at = format.find_first_not_of("-_:.0123456789", at + 1);
    if (at == std::string_view::npos) return false;
    if (letters.contains(format[at])) return true;
  }
  return false;
}

/// What the format leaves out is taken from the start of 1900.
template <bool kStrict>
ExprPtr parsed_time(FunctionCall& x) {
  const std::string_view name = kStrict ? "to_datetime" : "try_datetime";
  const ExprPtr given = date_format(x);
  if (written(given, Kind::String) == nullptr) return function(name, {x[0], given}, x.span);
  auto format = given->literal.as<std::string>();
  if (const std::size_t at = format.find(".%6f"); at != std::string::npos)
    format.replace(at, 4, "%.f");
  constexpr std::array<std::string_view, 3> kDefaults[] = {{"YyGFDs", "|%Y", "|1900"},
                                                           {"mbBhjUWVFDs", "|%m", "|1"},
                                                           {"dejUWVFDs", "|%d", "|1"},
                                                           {"HIklTRrs", "|%H", "|0"},
                                                           {"MTRrs", "|%M", "|0"}};
  const bool has_clock = has_sign(format, "HIklMS");
  std::string added;
  for (const auto& [signs, sign, value] : std::span(kDefaults).first(has_clock ? 5 : 3)) {
    if (has_sign(format, signs)) continue;
    format += sign;
    added += value;
  }
  const ExprPtr whole = added.empty() ? x[0] : operation(cxl::Op::Add, {x[0], text(added)}, x.span);
  const ExprPtr time = function(name, {whole, text(format)}, x.span);
  return has_sign(format, "z") ? as_instant(time, x.span) : time;
}

/// Only seconds and their parts may have a fraction.
ExprPtr written_interval(FunctionCall& x) {
  ExprPtr amount = x[0]->type.kind == Kind::String ? cast(x[0], Kind::Decimal, x.span) : x[0];
  const bool may_have_fraction =
      amount->type.kind == Kind::Decimal || amount->type.kind == Kind::Float;
  if (may_have_fraction && x.word(1) != "second" && x.word(1) != "millisecond")
    amount = function("to_int", {amount}, x.span);
  return interval_of(amount, x.word(1), x.span);
}

ExprPtr make_timestamp(FunctionCall& x) {
  if (x.size() == 1) return function("from_epoch", {x[0], text("us")}, x.span);
  if (x.size() != 6)
    Diagnostic::error("E200", "`make_timestamp` takes 1 or 6 arguments").at(x.span).raise();
  const ExprPtr seconds = times_plus(times_plus(x[3], 60, x[4]), 60, x[5]);
  return arithmetic("+", function("make_date", {x[0], x[1], x[2]}, x.span),
                    interval_of(seconds, "second", x.span), x.span);
}

/// The clock of an instant in a zone, or the instant of a clock there.
ExprPtr at_time_zone(FunctionCall& x) {
  const ExprPtr value = on_clock(moment(x[1], x.span), x.span);
  if (value->type.zone != Zone::None) return function("to_zone", {value, x[0]}, x.span);
  const ExprPtr first = as_instant(function("from_zone", {value, x[0]}, x.span), x.span);
  // Of the hour that a clock shows twice, the second is meant.
  const ExprPtr second = arithmetic("+", first, interval_of(integer(1), "hour", x.span), x.span);
  return choice(
      {compare("=", function("to_zone", {second, x[0]}, x.span), value, x.span), second, first},
      x.span);
}

#define HEADRACE_PART(unit) [](FunctionCall& x) { return date_part(unit, x[0], x.span); }
#define HEADRACE_AMOUNT(unit) [](FunctionCall& x) { return interval_of(x[0], unit, x.span); }

constexpr auto kTimeFunctions = std::to_array<ScalarFunction>({
    {"interval of", 2, 2, written_interval},
    {"to_years", 1, 1, HEADRACE_AMOUNT("year")},
    {"to_months", 1, 1, HEADRACE_AMOUNT("month")},
    {"to_weeks", 1, 1, HEADRACE_AMOUNT("week")},
    {"to_days", 1, 1, HEADRACE_AMOUNT("day")},
    {"to_hours", 1, 1, HEADRACE_AMOUNT("hour")},
    {"to_minutes", 1, 1, HEADRACE_AMOUNT("minute")},
    {"to_seconds", 1, 1, HEADRACE_AMOUNT("second")},
    {"date_part,datepart", 2, 2,
     [](FunctionCall& x) { return date_part(singular(x.word(0)), x[1], x.span); }},
    {"year", 1, 1, HEADRACE_PART("year")},
    {"quarter", 1, 1, HEADRACE_PART("quarter")},
    {"month", 1, 1, HEADRACE_PART("month")},
    {"week,weekofyear", 1, 1, HEADRACE_PART("week")},
    {"day,dayofmonth", 1, 1, HEADRACE_PART("day")},
    {"dayofyear", 1, 1, HEADRACE_PART("doy")},
    {"dayofweek,weekday", 1, 1, HEADRACE_PART("dow")},
    {"yearweek", 1, 1, HEADRACE_PART("yearweek")},
    {"isodow", 1, 1, HEADRACE_PART("isodow")},
    {"isoyear", 1, 1, HEADRACE_PART("isoyear")},
    {"hour", 1, 1, HEADRACE_PART("hour")},
    {"minute", 1, 1, HEADRACE_PART("minute")},
    {"second", 1, 1, HEADRACE_PART("second")},
    {"millisecond", 1, 1, HEADRACE_PART("millisecond")},
    {"microsecond", 1, 1, HEADRACE_PART("microsecond")},
    {"epoch", 1, 1, HEADRACE_PART("epoch")},
    {"epoch_us", 1, 1, nullptr, "epoch_microseconds"},
    {"epoch_ms", 1, 1,
     [](FunctionCall& x) {
       if (x[0]->type.kind == Kind::Int) return function("from_epoch", {x[0], text("ms")}, x.span);
       return divided(function("epoch_microseconds", {moment(x[0], x.span)}, x.span), 1000);
     }},
    {"to_timestamp", 1, 1,
     [](FunctionCall& x) {
       const ExprPtr micros =
           cast(arithmetic("*", x[0], integer(1'000'000), x.span), Kind::Int, x.span);
       return function("in_zone",
                       {function("from_epoch", {micros, text("us")}, x.span), text("UTC")}, x.span);
     }},
    {"monthname", 1, 1,
     [](FunctionCall& x) {
       return function("format_date", {moment(x[0], x.span), text("%B")}, x.span);
     }},
    {"dayname", 1, 1,
     [](FunctionCall& x) {
       return function("format_date", {moment(x[0], x.span), text("%A")}, x.span);
     }},
    {"last_day", 1, 1, nullptr, "last_day"},
    {"date", 1, 1, [](FunctionCall& x) { return cast(x[0], Kind::Date, x.span); }},
    {"date_trunc,datetrunc", 2, 2,
     [](FunctionCall& x) {
       return function("truncate",
                       {on_clock(moment(x[1], x.span), x.span), text(singular(x.word(0)))}, x.span);
     }},
    {"date_diff,datediff", 3, 3, date_diff},
    {"date_add", 2, 2, [](FunctionCall& x) { return arithmetic("+", x[0], x[1], x.span); }},
    {"time_bucket", 2, 3, time_bucket},
    {"strftime", 2, 2,
     [](FunctionCall& x) {
       if (x[0]->type.kind == Kind::String && x[1]->type.kind != Kind::String)
         std::swap(x.args[0], x.args[1]);
       return function("format_date", {moment(x[0], x.span), date_format(x)}, x.span);
     }},
    {"strptime", 2, 2, parsed_time<true>},
    {"try_strptime", 2, 2, parsed_time<false>},
    {"make_date", 3, 3, nullptr, "make_date"},
    {"make_timestamp", 1, 6, make_timestamp},
    {"timezone", 2, 2, at_time_zone},
});

#undef HEADRACE_PART
#undef HEADRACE_AMOUNT

}  // namespace

std::span<const ScalarFunction> time_functions() { return kTimeFunctions; }

}  // namespace headrace::sql
