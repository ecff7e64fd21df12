// Arrays of evenly spaced ints, dates and times.

#include "cxl/checker/typing.h"
#include "cxl/functions/dates.h"
#include "cxl/functions/list_results.h"
#include "cxl/kernels/conversion.h"
#include "cxl/limits.h"

namespace headrace::cxl {
namespace {

constexpr std::size_t kLongestSeries = kMaxBuiltBytes / sizeof(Value);

std::unexpected<std::string> series_too_long() {
  return failure("a series holds at most {}", counted(kLongestSeries, "element"));
}

std::unexpected<std::string> zero_step() { return failure("the step of a series cannot be zero"); }

Checked<void> fill_ints(std::int64_t start, std::int64_t end, std::int64_t step,
                        ListItems<std::int64_t>& items) {
  if (step == 0) return zero_step();
  if (step > 0 ? end < start : end > start) return {};
  const Int128 last = (Int128{end} - start) / step;
  if (last >= kLongestSeries) return series_too_long();
  for (Int128 i = 0; i <= last; ++i) items.add(static_cast<std::int64_t>(start + (i * step)));
  return {};
}

Overload int_series(std::vector<Kind> parameters) {
  const Type type = list_of({Kind::Int}).with_nulls(false);
  return {std::move(parameters), type, true,
          [type](std::span<const Column> args, RowFailures& failures) {
            return lists_by_row<std::int64_t>(type, args, failures, [&](Row row, auto& items) {
              const auto at = [&](std::size_t arg) {
                return args[arg].values<std::int64_t>()[row];
              };
              return fill_ints(at(0), at(1), args.size() > 2 ? at(2) : 1, items);
            });
          }};
}

Checked<TimeSpan> step_of_times(std::string_view text) {
  Checked<TimeSpan> span = checked_span(text);
  if (span && span->months == 0 && span->days == 0 && span->nanos == 0) return zero_step();
  return span;
}

Checked<TimeSpan> step_of_dates(std::string_view text) {
  Checked<TimeSpan> span = step_of_times(text);
  if (!span || span->nanos % kNanosPerDay == 0) return span;
  return failure(
      "a series of dates cannot step by `{}`: start it from a date_time, as with `.to_datetime()`",
      printable(text));
}

/// Months first, then days, both by the clock, and then elapsed time. Absent outside the calendar.
std::optional<DateTime> after_steps(DateTime start, const TimeSpan& step, std::int64_t count) {
  if (count == 0) return start;
  // The count rises by one, and so leaves the calendar long before a product overflows.
  Checked<DateTime> time = start;
  if (step.months != 0 || step.days != 0) {
    time = moved_by_months(local_time(start), step.months * count)
               .and_then(
                   [&](DateTime clock) { return moved(clock, step.days * count, kSecondsPerDay); })
               .transform([&](DateTime clock) { return to_zone(clock, start.zone); });
  }
  if (!time) return std::nullopt;
  return time_of_nanos(nanos_of(*time) + (Int128{step.nanos} * count), start.zone);
}

/// T is `Date` or `DateTime`.
template <class T>
Checked<void> fill_times(DateTime start, DateTime end, const TimeSpan& step, ListItems<T>& items) {
  if (start.zone == Zone::None) end = local_time(end);
  share_zone(start, end);
  const bool falls = step.months < 0 || step.days < 0 || step.nanos < 0;
  for (std::size_t count = 0;; ++count) {
    const std::optional<DateTime> time = after_steps(start, step, static_cast<std::int64_t>(count));
    if (!time || (falls ? *time < end : *time > end)) return {};
    if (count == kLongestSeries) return series_too_long();
    if constexpr (std::is_same_v<T, Date>) {
      items.add(date_of(*time));
    } else {
      items.add(*time);
    }
  }
}

DateTime series_time(Date date) { return midnight(date); }
DateTime series_time(DateTime time) { return time; }

template <class T>
Overload time_series(Type element, const std::optional<Prepared<TimeSpan>>& given_steps) {
  const Type type = list_of(element).with_nulls(false);
  std::vector<Kind> parameters = {element.kind, element.kind};
  if (given_steps) parameters.push_back(Kind::String);
  const auto kernel = [type, given_steps](std::span<const Column> args, RowFailures& failures) {
    std::optional<Prepared<TimeSpan>> steps = given_steps;
    return lists_by_row<T>(
        type, args, failures, [&](Row row, ListItems<T>& items) -> Checked<void> {
          const Checked<TimeSpan> step =
              steps ? steps->of(args[2].values<Text>()[row]) : TimeSpan{.days = 1};
          if (!step) return std::unexpected(step.error());
          return fill_times(series_time(args[0].values<T>()[row]),
                            series_time(args[1].values<T>()[row]), *step, items);
        });
  };
  return {std::move(parameters), type, true, kernel};
}

BoundFunction bind_series(const CallSite& call) {
  expect_arguments(call, 1, 2);
  share_zone(call.args[0], call.args[1]);
  const Type start = call.args[0]->type;
  if (const Value* const step = literal_argument(call, 2, Kind::Int);
      step != nullptr && step->as<std::int64_t>() == 0)
    reject(call, call.args[2]->span, zero_step().error());
  // A literal step is checked as one of dates only if the series is sure to be of those.
  const bool is_of_dates = start.kind == Kind::Date && call.args[1]->type.kind == Kind::Date;
  const Prepared<TimeSpan> steps(call, 2, step_of_times);
  const Prepared<TimeSpan> day_steps(call, is_of_dates ? 2 : call.args.size(), step_of_dates);
  const bool is_fine =
      start.unit == TimeUnit::Nanos ||
      (call.args.size() > 2 && (steps.literal() == nullptr || steps.literal()->nanos % 1000 != 0));
  const Type time{.kind = Kind::DateTime,
                  .unit = is_fine ? TimeUnit::Nanos : TimeUnit::Unknown,
                  .zone = start.zone};
  return choose(call,
                {int_series({Kind::Int, Kind::Int}), int_series({Kind::Int, Kind::Int, Kind::Int}),
                 time_series<Date>({Kind::Date}, {}), time_series<Date>({Kind::Date}, day_steps),
                 time_series<DateTime>(time, {}), time_series<DateTime>(time, steps)});
}

constexpr auto kSeriesFunctions = std::to_array<Function>({
    {"series", "Arrays",
     "int.series(end: int, step?: int) -> array, or date.series(end: date, step?: string) -> array",
     "From it up to and including `end`, by 1 or by the [span](#spans) `1d`. A negative step "
     "counts down. "
     "Each date is counted from the first, so the ends of months do not drift.",
     R"(#2025-01-31#.series(#2025-03-31#, "1mo"))", R"(["2025-01-31","2025-02-28","2025-03-31"])",
     bind_series},
});

}  // namespace

std::span<const Function> series_functions() { return kSeriesFunctions; }

}  // namespace headrace::cxl
