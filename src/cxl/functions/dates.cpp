// Parts of dates and times, and arithmetic on them.
#include "cxl/functions/dates.h"

#include <algorithm>

#include "cxl/functions/prepared.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

std::unexpected<std::string> outside_calendar() {
  return failure("the result is outside the years 0 to 9999");
}

DateTime with_date(DateTime time, Date date) {
  return {midnight(date).seconds + second_of_day(time), time.nanos};
}

template <int CivilDate::* Part>
BoundFunction bind_date_part(const CallSite& call) {
  return choose(
      call,
      {each_row([](Date date) -> std::int64_t { return to_civil(date).*Part; }),
       each_row([](DateTime time) -> std::int64_t { return to_civil(date_of(time)).*Part; })});
}

template <int Seconds, int Period>
BoundFunction bind_time_part(const CallSite& call) {
  // A date has no time of day, which is not the same as midnight.
  const auto on_date = [name = call.name](Date) -> Checked<std::int64_t> {
    return failure("`{}` has no meaning for a date", name);
  };
  const auto on_time = [](DateTime time) -> std::int64_t {
    return second_of_day(time) / Seconds % Period;
  };
  const Kind kind = call.args[0]->type.kind;
  if (kind == Kind::Date) reject_receiver(call);
  return choose(call, {each_row(on_date).safe_if(kind == Kind::Null), each_row(on_time)});
}

BoundFunction bind_weekday(const CallSite& call) {
  return choose(
      call,
      {each_row([](DateTime time) -> std::int64_t { return weekday_of(date_of(time)) + 1; })});
}

Checked<DateTime> add_seconds(DateTime time, std::int64_t count) { return moved(time, count, 1); }

Checked<DateTime> add_days(DateTime time, std::int64_t count) {
  return moved(time, count, kSecondsPerDay);
}

std::int64_t month_number(DateTime time) {
  const CivilDate civil = to_civil(date_of(time));
  return (civil.year * 12) + civil.month - 1;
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
  return choose(call, {each_row(to_date), each_row<Add>()});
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

template <auto Diff>
BoundFunction bind_diff(const CallSite& call) {
  static constexpr auto of_dates = [](Date a, Date b) { return Diff(midnight(a), midnight(b)); };
  return choose(
      call,
      {each_row(of_dates), each_row([](Date a, DateTime b) { return of_dates(a, date_of(b)); }),
       each_row([](DateTime a, Date b) { return of_dates(date_of(a), b); }), each_row<Diff>()});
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
  if (unit <= Unit::Day) return midnight(truncated(date_of(time), unit));
  if (unit > Unit::Second) {
    return {time.seconds, time.nanos - (time.nanos % (unit == Unit::Milli ? 1'000'000 : 1000))};
  }
  const int seconds = unit == Unit::Hour ? 3600 : (unit == Unit::Minute ? 60 : 1);
  return {time.seconds - (second_of_day(time) % seconds), 0};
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
  return choose(call, {truncate<Date>(units), truncate<DateTime>(units)});
}

constexpr auto kDateFunctions = std::to_array<Function>({
    {"year", kDatesTopic, "date.year() -> int", "The year.", "#2025-11-04#.year()", "2025",
     bind_date_part<&CivilDate::year>},
    {"month", kDatesTopic, "date.month() -> int", "The month, from 1.", "#2025-11-04#.month()",
     "11", bind_date_part<&CivilDate::month>},
    {"day", kDatesTopic, "date.day() -> int", "The day of the month, from 1.", "#2025-11-04#.day()",
     "4", bind_date_part<&CivilDate::day>},
    {"weekday", kDatesTopic, "date.weekday() -> int", "From 1 for Monday to 7 for Sunday.",
     "#2025-11-04#.weekday()", "2", bind_weekday},
    {"hour", kDatesTopic, "date_time.hour() -> int", "The hour, 0 to 23.",
     R"("2025-11-04T17:05:09".to_datetime().hour())", "17", bind_time_part<3600, 24>},
    {"minute", kDatesTopic, "date_time.minute() -> int", "The minute.",
     R"("2025-11-04T17:05:09".to_datetime().minute())", "5", bind_time_part<60, 60>},
    {"second", kDatesTopic, "date_time.second() -> int", "The second.",
     R"("2025-11-04T17:05:09".to_datetime().second())", "9", bind_time_part<1, 60>},
    {"add_seconds", kDatesTopic, "date.add_seconds(count: int) -> date_time",
     "So many seconds later. A date starts at midnight.", "#2025-11-04#.add_seconds(-1)",
     R"("2025-11-03T23:59:59")", forms<add_seconds>},
    {"add_days", kDatesTopic, "date.add_days(count: int) -> date", "So many days later.",
     "#2025-11-04#.add_days(30)", R"("2025-12-04")", bind_add<add_days>},
    {"add_months", kDatesTopic, "date.add_months(count: int) -> date",
     "So many months later, on the month's last day if it is too short.",
     "#2025-08-31#.add_months(1)", R"("2025-09-30")", bind_add<add_months<1>>},
    {"add_years", kDatesTopic, "date.add_years(count: int) -> date", "The same, by years.",
     "#2028-02-29#.add_years(-1)", R"("2027-02-28")", bind_add<add_months<12>>},
    {"diff_seconds", kDatesTopic, "date.diff_seconds(other: date) -> int",
     "Whole seconds since `other`, negative if that is later. A date stands for its midnight.",
     R"("2025-11-04T00:02:00".to_datetime().diff_seconds(#2025-11-04#))", "120",
     forms<diff_seconds>},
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
});

}  // namespace

Checked<DateTime> moved(DateTime time, std::int64_t count, std::int64_t seconds) {
  const Int128 result = time.seconds + (Int128{count} * seconds);
  if (result < midnight(kFirstDate).seconds ||
      result >= midnight(kLastDate).seconds + kSecondsPerDay) {
    return outside_calendar();
  }
  return DateTime{static_cast<std::int64_t>(result), time.nanos};
}

std::span<const Function> date_functions() { return kDateFunctions; }

}  // namespace headrace::cxl
