// The one table of ways to write a date, and the parsers of the usual ones.
#include <utility>

#include "column/date_pattern.h"

namespace headrace {
namespace {

/// `parse` gives the reading with the day first, or that with the month first.
template <class Parse>
auto in_order(DateOrder order, Parse parse) {
  if (order != DateOrder::Unknown) return parse(order);
  const auto day_first = parse(DateOrder::DayFirst);
  const auto month_first = parse(DateOrder::MonthFirst);
  if (!day_first || !month_first) return day_first ? day_first : month_first;
  return day_first == month_first ? day_first : std::nullopt;
}

/// The usual spelling in that order, with slashes or with dashes.
const DatePattern& usual_pattern(DateOrder order, bool has_slash) {
  for (const DateSpelling& each : date_spellings()) {
    if (each.order == order && (each.pattern.text()[2] == '/') == has_slash) return each.pattern;
  }
  std::unreachable();
}

}  // namespace

std::span<const DateSpelling> date_spellings() {
  using enum DateOrder;
  const auto usual = [](const char* text, DateOrder order = Unknown) {
    return DateSpelling{DatePattern(text), order, true, true};
  };
  const auto common = [](const char* text) {
    return DateSpelling{.pattern = DatePattern(text), .is_inferred = true};
  };
  const auto rare = [](const char* text) { return DateSpelling{DatePattern(text)}; };
  // With dots the day comes first.
  static const DateSpelling kAll[] = {usual("%Y-%m-%d"),
                                      usual("%Y/%m/%d"),
                                      usual("%m/%d/%Y", MonthFirst),
                                      usual("%d/%m/%Y", DayFirst),
                                      usual("%m-%d-%Y", MonthFirst),
                                      usual("%d-%m-%Y", DayFirst),
                                      common("%d.%m.%Y"),
                                      common("%d-%b-%Y"),
                                      common("%d %b %Y"),
                                      common("%b %d, %Y"),
                                      common("%b %d %Y"),
                                      rare("%Y.%m.%d"),
                                      rare("%d/%b/%Y"),
                                      rare("%d. %b %Y"),
                                      rare("%b-%d-%Y"),
                                      rare("%Y-%b-%d"),
                                      rare("%d %b, %Y"),
                                      rare("%a, %d %b %Y"),
                                      rare("%a, %b %d, %Y")};
  return kAll;
}

std::optional<Date> parse_date(std::string_view text, DateOrder order) {
  const bool has_slash = text.contains('/');
  if (const auto date = usual_pattern(DateOrder::Unknown, has_slash).parse_date(text)) return date;
  return in_order(order,
                  [&](DateOrder each) { return usual_pattern(each, has_slash).parse_date(text); });
}

std::optional<DateTime> parse_date_time(std::string_view text, DateOrder order) {
  if (const auto time = parse_iso_date_time(text)) return time;
  const auto with_clocks = [](DateOrder each) {
    const std::string& day = usual_pattern(each, /*has_slash=*/true).text();
    return std::pair(DatePattern(day + " %T"), DatePattern(day + " %R"));
  };
  static const auto kDayFirst = with_clocks(DateOrder::DayFirst);
  static const auto kMonthFirst = with_clocks(DateOrder::MonthFirst);
  return in_order(order, [&](DateOrder each) {
    const auto& [seconds, minutes] = each == DateOrder::DayFirst ? kDayFirst : kMonthFirst;
    const auto time = seconds.parse_date_time(text);
    return time ? time : minutes.parse_date_time(text);
  });
}

}  // namespace headrace
