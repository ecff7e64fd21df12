// Where a date or a time stands in the calendar, and counts from 1970.

#include <algorithm>

#include "cxl/functions/dates.h"
#include "cxl/kernels/conversion.h"

namespace headrace::cxl {
namespace {

std::int64_t quarter_of(Date date) { return (to_civil(date).month + 2) / 3; }

std::int64_t day_of_year(Date date) {
  return date.days - to_date({to_civil(date).year, 1, 1}).days + 1;
}

/// An ISO week belongs to the year of its Thursday.
Date thursday_of_week(Date date) { return {date.days - weekday_of(date) + 3}; }
std::int64_t iso_year(Date date) { return to_civil(thursday_of_week(date)).year; }
std::int64_t iso_week(Date date) { return (day_of_year(thursday_of_week(date)) + 6) / 7; }

Date last_day(Date date) {
  const CivilDate civil = to_civil(date);
  return {date.days + days_in_month(civil.year, civil.month) - civil.day};
}

template <auto OfDate>
BoundFunction bind_of_day(const CallSite& call) {
  return choose(
      call, {each_row<OfDate>(), each_row([](DateTime time) { return OfDate(local_date(time)); })});
}

std::int64_t nanosecond_of_time(DateTime time) { return time.nanos; }
std::int64_t nanosecond_of_clock(TimeOfDay time) { return time.held % kNanosPerSecond; }

BoundFunction bind_nanosecond(const CallSite& call) {
  if (call.args[0]->type.kind == Kind::Date) reject_receiver(call);
  return forms<nanosecond_of_time, nanosecond_of_clock>(call);
}

std::int64_t epoch_seconds(DateTime time) { return time.seconds; }
std::int64_t epoch_microseconds(DateTime time) {
  return (time.seconds * 1'000'000) + (time.nanos / 1000);
}

template <std::int64_t kPerSecond>
Overload from_ticks() {
  return each_row([](std::int64_t ticks, Text /*unit*/) {
    const std::int64_t rest = ticks % kPerSecond;
    const DateTime fraction(0,
                            (rest < 0 ? rest + kPerSecond : rest) * (kNanosPerSecond / kPerSecond));
    return moved(fraction, (ticks / kPerSecond) - (rest < 0 ? 1 : 0), 1);
  });
}

BoundFunction bind_from_epoch(const CallSite& call) {
  expect_arguments(call, 1, 1);
  const Value* const written = literal_argument(call, 1, Kind::String);
  const std::string unit = written != nullptr ? written->as<std::string>() : "";
  const auto form = [&] {
    if (unit == "s") return from_ticks<1>();
    if (unit == "ms") return from_ticks<1000>();
    if (unit == "us") return from_ticks<1'000'000>();
    if (unit == "ns") return from_ticks<kNanosPerSecond>().safe_if(true);
    reject(call, call.args[1]->span, R"(this must be written as "s", "ms", "us" or "ns")");
  };
  BoundFunction bound = choose(call, {form()});
  bound.result.is_utc = true;
  if (unit == "ns") bound.result.unit = TimeUnit::Nanos;
  return bound;
}

Checked<Date> make_date(std::int64_t year, std::int64_t month, std::int64_t day) {
  const auto narrow = [](std::int64_t part) {
    return static_cast<int>(std::clamp<std::int64_t>(part, -1, 10'000));
  };
  const CivilDate civil{narrow(year), narrow(month), narrow(day)};
  if (is_valid(civil)) return to_date(civil);
  return failure("there is no day {} in month {} of the year {}", day, month, year);
}

/// Not negative, for a positive divisor.
template <class T>
T floor_rest(T dividend, T divisor) {
  const T rest = dividend % divisor;
  return rest < 0 ? rest + divisor : rest;
}

/// Equal stretches of a clock's time, of either months or nanoseconds.
struct Buckets {
  std::int64_t months;
  Int128 nanos;

  /// Neither time has a zone. A bucket that would start before the calendar starts with it.
  DateTime start_on_clock(DateTime clock, DateTime origin) const {
    constexpr DateTime kFirst = midnight(kFirstDate);
    if (months != 0) {
      const std::int64_t apart = month_number(clock) - month_number(origin);
      const std::int64_t count = apart - floor_rest(apart, months);
      const DateTime start = moved_by_months(origin, count).value_or(kFirst);
      return start <= clock ? start : moved_by_months(origin, count - months).value_or(kFirst);
    }
    if (seconds != 0 && origin.nanos == 0) {
      return {std::max(clock.seconds - floor_rest(clock.seconds - origin.seconds, seconds),
                       kFirst.seconds),
              0};
    }
    const Int128 start = nanos_of(clock) - floor_rest(nanos_of(clock) - nanos_of(origin), nanos);
    return time_of_nanos(start, Zone::None).value_or(kFirst);
  }

  DateTime start(DateTime time, DateTime origin) const {
    if (origin.zone != Zone::None && time.zone != Zone::None) origin.zone = time.zone;
    const DateTime clock = local_time(time);
    const DateTime first = start_on_clock(clock, local_time(origin));
    // In an hour that clocks show twice, a time stays on its own side of the change.
    const DateTime at_same_offset(first.seconds + time.seconds - clock.seconds, first.nanos,
                                  time.zone);
    if (local_time(at_same_offset) == first) return at_same_offset;
    const DateTime instant = to_zone(first, time.zone);
    return instant <= time ? instant : at_same_offset;
  }

  /// The same length, if it is whole seconds. It saves dividing 128 bits.
  std::int64_t seconds =
      nanos % kNanosPerSecond == 0 ? static_cast<std::int64_t>(nanos / kNanosPerSecond) : 0;
};

Checked<Buckets> buckets_of(std::string_view every) {
  constexpr std::int64_t kMostDays = kLastDate.days - kFirstDate.days + 1;
  constexpr std::int64_t kMostMonths = 120'000;
  const Checked<TimeSpan> span = checked_span(every);
  if (!span) return std::unexpected(span.error());
  const Int128 nanos = (Int128{span->days} * kNanosPerDay) + span->nanos;
  if (span->months != 0 && nanos != 0)
    return failure("`{}` mixes months with shorter units, so its buckets have no one length",
                   printable(every));
  if ((span->months <= 0 && nanos <= 0) || span->days > kMostDays || span->months > kMostMonths)
    return failure("a bucket must be longer than zero and at most 10,000 years, not `{}`",
                   printable(every));
  return Buckets{span->months, nanos};
}

BoundFunction bind_bucket(const CallSite& call) {
  expect_arguments(call, 1, 2);
  const Prepared<Buckets> written(call, 1, buckets_of);
  if (written.literal() == nullptr)
    reject(call, call.args[1]->span, R"(the span must be written out, such as "15m")");
  const Buckets buckets = *written.literal();
  const bool is_weekly = call.args[1]->literal.as<std::string>().contains('w');
  const Date usual = to_date({1970, 1, is_weekly ? 5 : 1});
  const auto of_date = [buckets](Date date, Text /*every*/, Date origin) {
    return date_of(buckets.start_on_clock(midnight(date), midnight(origin)));
  };
  const auto of_time = [buckets](DateTime time, Text /*every*/, DateTime origin) {
    return buckets.start(time, origin);
  };
  BoundFunction bound = keeping_zone(
      call,
      choose(call, {each_row([=](Date date, Text every) { return of_date(date, every, usual); }),
                    each_row([=](DateTime time, Text every) {
                      return of_time(time, every, midnight(usual));
                    }),
                    each_row(of_date), each_row(of_time)}));
  const bool is_fine = buckets.nanos % 1000 != 0 || call.args.back()->type.unit == TimeUnit::Nanos;
  if (is_fine && bound.result.kind == Kind::DateTime) bound.result.unit = TimeUnit::Nanos;
  return bound;
}

constexpr auto kCalendarFunctions = std::to_array<Function>({
    {"quarter", kDatesTopic, "date.quarter() -> int", "The quarter, 1 to 4.",
     "#2025-11-04#.quarter()", "4", bind_of_day<quarter_of>},
    {"day_of_year", kDatesTopic, "date.day_of_year() -> int", "From 1 to 366.",
     "#2025-11-04#.day_of_year()", "308", bind_of_day<day_of_year>},
    {"iso_week", kDatesTopic, "date.iso_week() -> int", "The ISO week, 1 to 53.",
     "#2024-12-30#.iso_week()", "1", bind_of_day<iso_week>},
    {"iso_year", kDatesTopic, "date.iso_year() -> int", "The year that this week belongs to.",
     "#2024-12-30#.iso_year()", "2025", bind_of_day<iso_year>},
    {"nanosecond", kDatesTopic, "(date_time or time).nanosecond() -> int",
     "The nanoseconds since its whole second.", R"("17:05:09.25".to_time().nanosecond())",
     "250000000", bind_nanosecond},
    {"last_day", kDatesTopic, "date.last_day() -> date",
     "The last day of its month, without a time.", "#2028-02-10#.last_day()", R"("2028-02-29")",
     bind_of_day<last_day>},
    {"epoch_seconds", kDatesTopic, "date.epoch_seconds() -> int",
     "Seconds since 1970 began in UTC, rounded down. A time without a zone counts as UTC.",
     "#1970-01-02#.epoch_seconds()", "86400", forms<epoch_seconds>},
    {"epoch_microseconds", kDatesTopic, "date.epoch_microseconds() -> int",
     "The same in microseconds.", "#1970-01-02#.epoch_microseconds()", "86400000000",
     forms<epoch_microseconds>},
    {"from_epoch", kDatesTopic, "int.from_epoch(unit: string) -> date_time",
     "The time in UTC so many `s`, `ms`, `us` or `ns` after 1970 began.",
     R"(1500.from_epoch("ms"))", R"("1970-01-01T00:00:01.500")", bind_from_epoch},
    {"make_date", kDatesTopic, "int.make_date(month: int, day: int) -> date",
     "That day of this year. One that does not exist fails the row.", "2025.make_date(11, 4)",
     R"("2025-11-04")", forms<make_date>},
    {"bucket", kDatesTopic, "date.bucket(every: string, origin?: date) -> date",
     "The start of its bucket, by the clock. Buckets last the [span](#spans) `every`, and one "
     "starts at `origin`: "
     "by default 1970-01-01, or for weeks the Monday after.",
     R"(#2025-11-04T17:05:09#.bucket("15m"))", R"("2025-11-04T17:00:00")", bind_bucket},
});

}  // namespace

Checked<TimeSpan> checked_span(std::string_view text) {
  if (const std::optional<TimeSpan> span = parse_time_span(text)) return *span;
  return failure(
      "`{}` is not a span of time: write such as `15m` or `1y6mo`, with y, q, mo, w, d, h, m, s, "
      "ms, us and ns",
      printable(text));
}

std::optional<DateTime> time_of_nanos(Int128 nanos, Zone zone) {
  if (nanos < nanos_of(midnight(kFirstDate)) ||
      nanos >= nanos_of(midnight(kLastDate)) + kNanosPerDay)
    return std::nullopt;
  const auto seconds = static_cast<std::int64_t>(nanos / kNanosPerSecond);
  const auto rest = static_cast<std::int64_t>(nanos - (Int128{seconds} * kNanosPerSecond));
  return rest < 0 ? DateTime(seconds - 1, rest + kNanosPerSecond, zone)
                  : DateTime(seconds, rest, zone);
}

std::span<const Function> calendar_functions() { return kCalendarFunctions; }

}  // namespace headrace::cxl
