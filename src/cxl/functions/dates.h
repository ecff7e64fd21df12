// What the functions on dates and times share.
#pragma once

#include "column/calendar.h"
#include "cxl/functions/overload.h"

namespace headrace::cxl {

inline constexpr std::string_view kDatesTopic = "Dates and times";

/// From 0, Monday.
constexpr int weekday(Date date) { return (((date.days + 3) % 7) + 7) % 7; }

/// `time` moved by `count` steps of `seconds` each. It fails outside the calendar.
Checked<DateTime> moved(DateTime time, std::int64_t count, std::int64_t seconds);

/// Appends `time` to `out`, by a strftime pattern.
Checked<void> write_time(DateTime time, std::string_view pattern, std::string& out);

}  // namespace headrace::cxl
