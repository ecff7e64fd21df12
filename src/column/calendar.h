// The proleptic Gregorian calendar, for years 0 to 9999.
#pragma once

#include <cstdint>

#include "column/type.h"

namespace headrace {

inline constexpr std::int64_t kSecondsPerDay = 86'400;
inline constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

struct CivilDate {
  int year;
  int month;  ///< From 1.
  int day;    ///< From 1.
};

constexpr bool is_leap_year(int year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

constexpr int days_in_month(int year, int month) {
  if (month == 2) return is_leap_year(year) ? 29 : 28;
  return 30 + ((month + (month / 8)) % 2);
}

constexpr bool is_valid(CivilDate date) {
  return date.year >= 0 && date.year <= 9999 && date.month >= 1 && date.month <= 12 &&
         date.day >= 1 && date.day <= days_in_month(date.year, date.month);
}

// Both conversions count from 1 March of the year -400, so that a leap day ends its year and no
// quantity is negative.
inline constexpr std::int32_t kDaysFromCountingStartTo1970 = 865'565;

constexpr Date to_date(CivilDate date) {
  const bool early = date.month <= 2;
  const auto year = static_cast<std::uint32_t>(date.year + 400 - (early ? 1 : 0));
  const auto month = static_cast<std::uint32_t>(date.month + (early ? 9 : -3));
  const std::uint32_t days =
      (year * 365) + (year / 4) - (year / 100) + (year / 400) + (((153 * month) + 2) / 5);
  return {static_cast<std::int32_t>(days) + date.day - 1 - kDaysFromCountingStartTo1970};
}

constexpr CivilDate to_civil(Date date) {
  const auto quarter_days =
      (4 * static_cast<std::uint32_t>(date.days + kDaysFromCountingStartTo1970)) + 3;
  const std::uint32_t century = quarter_days / 146'097;
  const std::uint32_t in_century = (quarter_days % 146'097) | 3U;
  const std::uint32_t day_of_year = in_century % 1461 / 4;
  const std::uint32_t month = ((5 * day_of_year) + 2) / 153;
  const bool early = month >= 10;
  return {static_cast<int>((century * 100) + (in_century / 1461)) - 400 + (early ? 1 : 0),
          static_cast<int>(month) + (early ? -9 : 3),
          static_cast<int>(day_of_year - (((153 * month) + 2) / 5)) + 1};
}

inline constexpr Date kFirstDate = to_date({0, 1, 1});
inline constexpr Date kLastDate = to_date({9999, 12, 31});

/// From 0, Monday.
constexpr int weekday_of(Date date) { return (((date.days + 3) % 7) + 7) % 7; }

constexpr DateTime midnight(Date date) { return {date.days * kSecondsPerDay, 0}; }

constexpr Date date_of(DateTime time) {
  const std::int64_t days = time.seconds / kSecondsPerDay;
  return {static_cast<std::int32_t>(time.seconds % kSecondsPerDay < 0 ? days - 1 : days)};
}

constexpr int second_of_day(DateTime time) {
  return static_cast<int>(time.seconds - midnight(date_of(time)).seconds);
}

}  // namespace headrace
