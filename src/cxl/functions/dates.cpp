// Dates and times: their parts, arithmetic, formats and time zones. Parts and the
// calendar go by the clocks of a time's zone. Seconds are elapsed time.

#include "cxl/functions/dates.h"

#include <algorithm>

#include "cxl/checker/typing.h"
#include "cxl/kernels/conversion.h"

namespace headrace::cxl {
namespace {

std::unexpected<std::string> outside_calendar() {
  return failure("the result is outside the years 0 to 9999");
}

Checked<DateTime> within_calendar(DateTime time) { return moved(time, 0, 0); }

DateTime with_date(DateTime time, Date date) {
  return {midnight(date).seconds + second_of_day(time), time.nanos};
}

template <int CivilDate::* Part>
BoundFunction bind_date_part(const CallSite& call) {
  return choose(
      call,
      {each_row([](Date date) -> std::int64_t { return to_civil(date).*Part; }),
       each_row([](DateTime time) -> std::int64_t { return to_civil(local_date(time)).*Part; })});
}

template <int Seconds, int Period>
BoundFunction bind_time_part(const CallSite& call) {
  // A date has no time of day, which is not the same as midnight.
  const auto on_date = [name = call.name](Date) -> Checked<std::int64_t> {
    return failure("`{}` has no meaning for a date", name);
  };
  const auto on_time = [](DateTime time) -> std::int64_t {
    return second_of_day(local_time(time)) / Seconds % Period;
  };
  const auto on_clock = [](TimeOfDay time) {
    return time.held / kNanosPerSecond / Seconds % Period;
  };
  const Kind kind = call.args[0]->type.kind;
  if (kind == Kind::Date) reject_receiver(call);
  return choose(
      call, {each_row(on_date).safe_if(kind == Kind::Null), each_row(on_time), each_row(on_clock)});
}

BoundFunction bind_weekday(const CallSite& call) {
  return choose(
      call,
      {each_row([](DateTime time) -> std::int64_t { return weekday_of(local_date(time)) + 1; })});
}

Checked<DateTime> add_seconds(DateTime time, std::int64_t count) { return moved(time, count, 1); }

BoundFunction bind_add_seconds(const CallSite& call) {
  return keeping_zone(call, forms<add_seconds>(call));
}

Checked<DateTime> add_days(DateTime time, std::int64_t count) {
  return moved(time, count, kSecondsPerDay);
}

template <int Months>
Checked<DateTime> add_months(DateTime time, std::int64_t count) {
  const Int128 number = month_number(time) + (Int128{count} * Months);
  if (number < 0 || number > month_number(midnight(kLastDate))) return outside_calendar();
  const int year = static_cast<int>(number) / 12;
  const int month = (static_cast<int>(number) % 12) + 1;
  const int day = std::min(to_civil(date_of(time)).day, days_in_month(year, month));
  return with_date(time, to_date({year, month, day}));
}

template <auto Add>
BoundFunction bind_add(const CallSite& call) {
  const auto to_date = [](Date date, std::int64_t count) {
    return Add(midnight(date), count).transform(date_of);
  };
  const auto to_time = [](DateTime time, std::int64_t count) -> Checked<DateTime> {
    // An hour that clocks show twice would otherwise move to its first time.
    if (count == 0) return time;
    return Add(local_time(time), count).and_then([&](DateTime clock) {
      return within_calendar(to_zone(clock, time.zone));
    });
  };
  return keeping_zone(call, choose(call, {each_row(to_date), each_row(to_time)}));
}

std::int64_t diff_seconds(DateTime time, DateTime other) {
  if (time < other) return -diff_seconds(other, time);
  return time.seconds - other.seconds - (time.nanos < other.nanos ? 1 : 0);
}

std::int64_t diff_days(DateTime time, DateTime other) {
  return diff_seconds(time, other) / kSecondsPerDay;
}

template <int Months>
std::int64_t diff_months(DateTime time, DateTime other) {
  if (time < other) return -diff_months<Months>(other, time);
  const std::int64_t months = month_number(time) - month_number(other);
  return (months - (*add_months<1>(other, months) > time ? 1 : 0)) / Months;
}

/// A time that is known to be in UTC keeps its instant beside one with a zone.
void share_zone_of_times(const CallSite& call) {
  if (call.args.size() == 2 && (call.args[0]->type.is_utc || call.args[1]->type.is_utc))
    share_zone(call.args[0], call.args[1]);
}

BoundFunction bind_diff_seconds(const CallSite& call) {
  share_zone_of_times(call);
  return choose(call, {each_row([](DateTime time, DateTime other) {
                  share_zone(time, other);
                  return diff_seconds(time, other);
                })});
}

template <auto Diff>
BoundFunction bind_diff(const CallSite& call) {
  share_zone_of_times(call);
  const auto of_times = [](DateTime time, DateTime other) {
    if (time.zone != Zone::None && other.zone != Zone::None) other.zone = time.zone;
    return Diff(local_time(time), local_time(other));
  };
  static constexpr auto of_dates = [](Date a, Date b) { return Diff(midnight(a), midnight(b)); };
  return choose(call, {each_row(of_dates),
                       each_row([](Date a, DateTime b) { return of_dates(a, local_date(b)); }),
                       each_row([](DateTime a, Date b) { return of_dates(local_date(a), b); }),
                       each_row(of_times)});
}

enum class Unit : std::uint8_t {
  Year,
  Quarter,
  Month,
  Week,
  Day,
  Hour,
  Minute,
  Second,
  Milli,
  Micro
};

Checked<Unit> unit_named(std::string_view name) {
  constexpr std::array<std::string_view, 10> kNames = {
      "year", "quarter", "month",  "week",        "day",
      "hour", "minute",  "second", "millisecond", "microsecond"};
  const auto* const found = std::ranges::find(kNames, name);
  if (found != kNames.end()) return static_cast<Unit>(found - kNames.begin());
  return failure(
      "`{}` is not a unit: use year, quarter, month, week, day, hour, minute, second, "
      "millisecond or microsecond",
      printable(name));
}

Date truncated(Date date, Unit unit) {
  if (unit >= Unit::Day) return date;
  if (unit == Unit::Week) return std::max(Date{date.days - weekday_of(date)}, kFirstDate);
  const CivilDate civil = to_civil(date);
  const int months = unit == Unit::Year ? 12 : (unit == Unit::Quarter ? 3 : 1);
  return to_date({civil.year, civil.month - ((civil.month - 1) % months), 1});
}

DateTime truncated(DateTime time, Unit unit) {
  if (unit <= Unit::Day) return to_zone(midnight(truncated(local_date(time), unit)), time.zone);
  if (unit > Unit::Second) {
    return {time.seconds, time.nanos - (time.nanos % (unit == Unit::Milli ? 1'000'000 : 1000)),
            time.zone};
  }
  const int seconds = unit == Unit::Hour ? 3600 : (unit == Unit::Minute ? 60 : 1);
  return {time.seconds - (second_of_day(local_time(time)) % seconds), 0, time.zone};
}

template <class T>
Overload truncate(Prepared<Unit> units) {
  return each_row([units](T value, Text name) mutable {
           return units.of(name).transform([&](Unit unit) { return truncated(value, unit); });
         })
      .safe_if(units.literal() != nullptr);
}

BoundFunction bind_truncate(const CallSite& call) {
  const Prepared<Unit> units(call, 1, unit_named);
  return keeping_zone(call, choose(call, {truncate<Date>(units), truncate<DateTime>(units)}));
}

constexpr std::string_view kFormatHelp = "write it with strftime's signs, as in `%Y-%m-%d %H:%M`";

BoundFunction bind_format_date(const CallSite& call) {
  const Type type = call.args[0]->type;
  const Value* const literal = literal_argument(call, 1, Kind::String);
  if (literal != nullptr) {
    const DatePattern pattern(literal->as<std::string>());
    const DateTime sample(0, 0, type.kind == Kind::Any ? Zone::Utc : type.zone);
    std::string trial;
    const Checked<void> written = type.kind == Kind::Time ? write_time_of_day({}, pattern, trial)
                                                          : write_time(sample, pattern, trial);
    if (!written) reject(call, call.args[1]->span, written.error());
  }
  const auto format = [text = std::string(), compiled = LastPattern()](
                          TextArena& arena, DateTime time, Text pattern) mutable {
    text.clear();
    return write_time(time, compiled(pattern), text).transform([&] { return arena.copy(text); });
  };
  const auto format_clock = [text = std::string(), compiled = LastPattern()](
                                TextArena& arena, TimeOfDay time, Text pattern) mutable {
    text.clear();
    return write_time_of_day(time, compiled(pattern), text).transform([&] {
      return arena.copy(text);
    });
  };
  return choose(call, {each_row(format).safe_if(literal != nullptr),
                       each_row(format_clock).safe_if(literal != nullptr)});
}

Checked<Zone> checked_zone(std::string_view name) {
  if (const std::optional<Zone> zone = zone_named(name)) return *zone;
  return failure("`{}` is not a time zone: use an IANA name, such as Europe/Paris or UTC",
                 printable(name));
}

template <bool ToUtc>
BoundFunction bind_shift(const CallSite& call) {
  const auto shift = [zones = Prepared<Zone>(call, 1, checked_zone)](DateTime time,
                                                                     Text name) mutable {
    return zones.of(name).and_then([&](Zone zone) {
      // The offset is that of a time well inside the calendar, so that leaving it fails.
      const DateTime clock = ToUtc ? local_time(time) : DateTime(time.seconds, time.nanos);
      const DateTime inner(std::clamp(clock.seconds, midnight(kFirstDate).seconds + kSecondsPerDay,
                                      midnight(kLastDate).seconds),
                           0, zone);
      if (!ToUtc) return moved(clock, 1, utc_offset(inner));
      return moved(clock, 1, in_zone(inner, zone).seconds - inner.seconds);
    });
  };
  BoundFunction bound = choose(call, {each_row(shift)});
  bound.result.is_utc = ToUtc;
  return bound;
}

BoundFunction bind_in_zone(const CallSite& call) {
  expect_arguments(call, 1, 1);
  const Prepared<Zone> named(call, 1, checked_zone);
  if (named.literal() == nullptr)
    reject(call, call.args[1]->span, "the zone is part of the type, so it must be written out");
  const Zone zone = *named.literal();
  const auto move = [zone, is_utc = call.args[0]->type.is_utc](DateTime time, Text /*name*/) {
    return within_calendar(to_zone(is_utc ? to_zone(time, Zone::Utc) : time, zone));
  };
  BoundFunction bound = choose(call, {each_row(move)});
  bound.result.zone = zone;
  bound.result.unit = call.args[0]->type.unit;
  return bound;
}

std::int64_t total_seconds(Duration span) { return span.held / kNanosPerSecond; }
std::int64_t total_nanoseconds(Duration span) { return span.held; }

constexpr auto kDateFunctions = std::to_array<Function>({
    {"year", kDatesTopic, "date.year() -> int", "The year.", "#2025-11-04#.year()", "2025",
     bind_date_part<&CivilDate::year>},
    {"month", kDatesTopic, "date.month() -> int", "The month, from 1.", "#2025-11-04#.month()",
     "11", bind_date_part<&CivilDate::month>},
    {"day", kDatesTopic, "date.day() -> int", "The day of the month, from 1.", "#2025-11-04#.day()",
     "4", bind_date_part<&CivilDate::day>},
    {"weekday", kDatesTopic, "date.weekday() -> int", "From 1 for Monday to 7 for Sunday.",
     "#2025-11-04#.weekday()", "2", bind_weekday},
    {"hour", kDatesTopic, "(date_time or time).hour() -> int", "The hour, 0 to 23.",
     R"("2025-11-04T17:05:09".to_datetime().hour())", "17", bind_time_part<3600, 24>},
    {"minute", kDatesTopic, "(date_time or time).minute() -> int", "The minute.",
     R"("2025-11-04T17:05:09".to_datetime().minute())", "5", bind_time_part<60, 60>},
    {"second", kDatesTopic, "(date_time or time).second() -> int", "The second.",
     R"("2025-11-04T17:05:09".to_datetime().second())", "9", bind_time_part<1, 60>},
    {"add_seconds", kDatesTopic, "date.add_seconds(count: int) -> date_time",
     "So many seconds later. A date starts at midnight.", "#2025-11-04#.add_seconds(-1)",
     R"("2025-11-03T23:59:59")", bind_add_seconds},
    {"add_days", kDatesTopic, "date.add_days(count: int) -> date",
     "So many days later, at the same time on the clock.", "#2025-11-04#.add_days(30)",
     R"("2025-12-04")", bind_add<add_days>},
    {"add_months", kDatesTopic, "date.add_months(count: int) -> date",
     "So many months later, on the month's last day if it is too short.",
     "#2025-08-31#.add_months(1)", R"("2025-09-30")", bind_add<add_months<1>>},
    {"add_years", kDatesTopic, "date.add_years(count: int) -> date", "The same, by years.",
     "#2028-02-29#.add_years(-1)", R"("2027-02-28")", bind_add<add_months<12>>},
    {"diff_seconds", kDatesTopic, "date.diff_seconds(other: date) -> int",
     "Whole seconds since `other`, negative if that is later. A date stands for its midnight.",
     R"("2025-11-04T00:02:00".to_datetime().diff_seconds(#2025-11-04#))", "120", bind_diff_seconds},
    {"diff_days", kDatesTopic, "date.diff_days(other: date) -> int",
     "Whole days since `other`. The time of day counts only if both have one.",
     "#2025-11-04#.diff_days(#2025-12-25#)", "-51", bind_diff<diff_days>},
    {"diff_months", kDatesTopic, "date.diff_months(other: date) -> int",
     "The same in whole months, as `add_months` counts them.",
     "#2025-11-04#.diff_months(#2025-08-05#)", "2", bind_diff<diff_months<1>>},
    {"diff_years", kDatesTopic, "date.diff_years(other: date) -> int", "The same in whole years.",
     "#2025-11-04#.diff_years(#1990-11-04#)", "35", bind_diff<diff_months<12>>},
    {"truncate", kDatesTopic, "date.truncate(unit: string) -> date",
     "The start of its `year`, `quarter`, `month`, `week` (a Monday), `day`, `hour`, `minute`, "
     "`second`, `millisecond` or `microsecond`.",
     R"(#2025-11-04#.truncate("quarter"))", R"("2025-10-01")", bind_truncate},
    {"format_date", kDatesTopic, "date.format_date(format: string) -> string",
     "As text, by a [date format](#date-formats).", R"(#2025-11-04#.format_date("%a %-d %B %Y"))",
     R"("Tue 4 November 2025")", bind_format_date},
    {"to_zone", kDatesTopic, "date_time.to_zone(zone: string) -> date_time",
     "What clocks in an IANA zone show at this instant, or at this time in UTC. The result has no "
     "zone.",
     R"("2025-07-01T12:00:00".to_datetime().to_zone("Europe/Paris"))", R"("2025-07-01T14:00:00")",
     bind_shift<false>},
    {"from_zone", kDatesTopic, "date_time.from_zone(zone: string) -> date_time",
     "The time in UTC when clocks in the zone show this. A time that they skip or show twice is "
     "read with the offset from before the change.",
     R"("2025-01-15T09:00:00".to_datetime().from_zone("America/New_York"))",
     R"("2025-01-15T14:00:00")", bind_shift<true>},
    {"in_zone", kDatesTopic, "date_time.in_zone(zone: string) -> date_time",
     "With that zone: the same instant, or for a time without a zone the same clock. The zone is "
     "an IANA name or an offset such as `+05:30`.",
     R"(#2025-01-15T09:00:00#.in_zone("America/New_York"))", R"("2025-01-15T09:00:00-05:00")",
     bind_in_zone},
    {"total_seconds", kDatesTopic, "duration.total_seconds() -> int",
     "Its whole seconds, cut towards zero.", R"("PT1M30.5S".to_duration().total_seconds())", "90",
     forms<total_seconds>},
    {"total_nanoseconds", kDatesTopic, "duration.total_nanoseconds() -> int", "Its exact length.",
     R"("PT0.5S".to_duration().total_nanoseconds())", "500000000", forms<total_nanoseconds>},
});

}  // namespace

Checked<DateTime> moved(DateTime time, std::int64_t count, std::int64_t seconds) {
  const Int128 result = time.seconds + (Int128{count} * seconds);
  if (result < midnight(kFirstDate).seconds ||
      result >= midnight(kLastDate).seconds + kSecondsPerDay) {
    return outside_calendar();
  }
  return DateTime{static_cast<std::int64_t>(result), time.nanos, time.zone};
}

std::int64_t month_number(DateTime time) {
  const CivilDate civil = to_civil(date_of(time));
  return (civil.year * 12) + civil.month - 1;
}

Checked<DateTime> moved_by_months(DateTime time, std::int64_t count) {
  return add_months<1>(time, count);
}

std::span<const Function> date_functions() { return kDateFunctions; }

Checked<void> write_time(DateTime time, const DatePattern& pattern, std::string& out) {
  if (!pattern.text().contains('%')) {
    return failure("the date format `{}` shows no part of the date: {}", printable(pattern.text()),
                   kFormatHelp);
  }
  if (!pattern.unprintable().empty()) {
    return failure("`{}` in the date format `{}` means nothing", printable(pattern.unprintable()),
                   printable(pattern.text()));
  }
  if (time.zone == Zone::None && !pattern.of_zone().empty()) {
    return failure(
        "`{}` in the date format `{}` needs a time zone; give the time one with `.in_zone(...)`",
        printable(pattern.of_zone()), printable(pattern.text()));
  }
  pattern.print(time, out);
  return {};
}

Checked<void> write_time_of_day(TimeOfDay time, const DatePattern& pattern, std::string& out) {
  if (pattern.has_date()) {
    return failure("the format `{}` shows a part of a date, which a time does not have",
                   printable(pattern.text()));
  }
  return write_time({time.held / kNanosPerSecond, time.held % kNanosPerSecond}, pattern, out);
}

// A format that works reads back what it has written.
void check_reading_format(const CallSite& call, Kind kind) {
  const Value* const literal = literal_argument(call, 1, Kind::String);
  if (literal == nullptr || literal->as<std::string>().empty()) return;
  const std::string& format = literal->as<std::string>();
  // Each part has all its digits, so that parts without padding do not run together.
  const DateTime sample{midnight(to_date({2025, 11, 24})).seconds + (((22 * 60) + 45) * 60) + 36,
                        123'000'000};
  const DatePattern pattern(format);
  if (!pattern.of_zone().empty()) return;
  if (pattern.unprintable().empty()) {
    std::string text;
    pattern.print(sample, text);
    if (pattern.parse(kind, text)) return;
  }
  reject_useless(
      call, 1, formatted("no text is a {} in the format `{}`", kind_name(kind), printable(format)),
      std::string(kFormatHelp));
}

}  // namespace headrace::cxl
