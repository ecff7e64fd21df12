// What the functions on dates and times share.
#pragma once

#include "column/calendar.h"
#include "column/date_pattern.h"
#include "column/time_span.h"
#include "column/zone.h"
#include "cxl/functions/overload.h"

namespace headrace::cxl {

inline constexpr std::string_view kDatesTopic = "Dates and times";
inline constexpr std::int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

/// Compiles a pattern that rows give as text only when it changes, which it seldom does.
class LastPattern {
 public:
  const DatePattern& operator()(std::string_view text) {
    if (text != last_.text()) last_ = DatePattern(text);
    return last_;
  }

 private:
  DatePattern last_;
};

/// The day that its zone's clocks show.
inline Date local_date(DateTime time) { return date_of(local_time(time)); }

/// `time` moved by `count` steps of `seconds` each. It fails outside the calendar.
Checked<DateTime> moved(DateTime time, std::int64_t count, std::int64_t seconds);

/// Months since the year 0 began, for a time without a zone.
std::int64_t month_number(DateTime time);
/// The same time so many months later, on the month's last day if that is too short.
Checked<DateTime> moved_by_months(DateTime time, std::int64_t count);

/// Since 1970.
constexpr Int128 nanos_of(DateTime time) {
  return (Int128{time.seconds} * kNanosPerSecond) + time.nanos;
}
/// The reverse. Absent outside the calendar.
std::optional<DateTime> time_of_nanos(Int128 nanos, Zone zone);

Checked<TimeSpan> checked_span(std::string_view text);

/// Appends `time` to `out`. It fails if the pattern is wrong.
Checked<void> write_time(DateTime time, const DatePattern& pattern, std::string& out);
/// The same. It also fails if the pattern shows a part of a date.
Checked<void> write_time_of_day(TimeOfDay time, const DatePattern& pattern, std::string& out);
/// Raises if the call's format is a literal by which no text can be read as a `kind`.
void check_reading_format(const CallSite& call, Kind kind);

}  // namespace headrace::cxl
