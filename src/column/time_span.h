// Spans of time written as Polars writes them, such as "1d12h" or "-1y6mo".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headrace {

/// Months and days are those of the calendar, and have no one length. No two parts differ in sign.
struct TimeSpan {
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t nanos = 0;
};

/// An optional minus, then counts of y, q, mo, w, d, h, m, s, ms, us and ns, in any sequence.
/// Absent also if a part overflows.
std::optional<TimeSpan> parse_time_span(std::string_view text);

}  // namespace headrace
