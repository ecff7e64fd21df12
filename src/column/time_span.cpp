#include "column/time_span.h"

#include <algorithm>
#include <charconv>

#include "column/calendar.h"

namespace headrace {
namespace {

struct SpanUnit {
  std::string_view sign;
  std::int64_t TimeSpan::* part;
  std::int64_t size;
};

constexpr SpanUnit kSpanUnits[] = {
    {"y", &TimeSpan::months, 12},
    {"q", &TimeSpan::months, 3},
    {"mo", &TimeSpan::months, 1},
    {"w", &TimeSpan::days, 7},
    {"d", &TimeSpan::days, 1},
    {"h", &TimeSpan::nanos, 3600 * kNanosPerSecond},
    {"m", &TimeSpan::nanos, 60 * kNanosPerSecond},
    {"s", &TimeSpan::nanos, kNanosPerSecond},
    {"ms", &TimeSpan::nanos, 1'000'000},
    {"us", &TimeSpan::nanos, 1000},
    {"ns", &TimeSpan::nanos, 1},
};

}  // namespace

std::optional<TimeSpan> parse_time_span(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  TimeSpan span;
  do {
    std::uint64_t count = 0;
    const auto [end, fault] = std::from_chars(text.begin(), text.end(), count);
    text = {end, text.end()};
    const std::string_view sign = text.substr(0, text.find_first_of("0123456789"));
    const SpanUnit* const unit = std::ranges::find(kSpanUnits, sign, &SpanUnit::sign);
    std::int64_t size = 0;
    if (fault != std::errc() || unit == std::end(kSpanUnits) ||
        __builtin_mul_overflow(count, unit->size, &size) ||
        __builtin_add_overflow(span.*unit->part, size, &(span.*unit->part))) {
      return std::nullopt;
    }
    text.remove_prefix(sign.size());
  } while (!text.empty());
  return is_negative ? TimeSpan{-span.months, -span.days, -span.nanos} : span;
}

}  // namespace headrace
