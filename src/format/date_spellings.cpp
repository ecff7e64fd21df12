#include "format/date_spellings.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "base/strings.h"
#include "column/calendar.h"
#include "format/number_spellings.h"

namespace headrace {
namespace {

bool takes_usual_spellings(const ColumnSpec& spec) {
  return spec.date_formats.empty() || spec.date_formats.back().text().empty();
}

std::span<const DatePattern> own_formats(const ColumnSpec& spec) {
  const std::span<const DatePattern> formats = spec.date_formats;
  return !formats.empty() && takes_usual_spellings(spec) ? formats.first(formats.size() - 1)
                                                         : formats;
}

/// 2/1/2024 for 1/2/2024. Empty unless the text starts with two short numbers.
std::string with_first_two_swapped(std::string_view text) {
  const std::size_t first = count_digits(text);
  if (first == 0 || first > 2 || first == text.size()) return {};
  const std::size_t second = count_digits(text.substr(first + 1));
  if (second == 0 || second > 2) return {};
  return formatted("{}{}{}{}", text.substr(first + 1, second), text[first], text.substr(0, first),
                   text.substr(first + 1 + second));
}

template <class T>
std::optional<T> by_own_formats(std::string_view text, const ColumnSpec& spec) {
  std::optional<T> value;
  for (const DatePattern& format : own_formats(spec)) {
    if constexpr (std::is_same_v<T, Date>) {
      value = format.parse_date(text);
    } else {
      value = format.parse_date_time(text);
    }
    if (value) break;
  }
  return value;
}

/// Whether spellings other than the column's formats may be tried. They may not if one of those
/// formats reads the text with its day and month exchanged.
template <class T>
bool is_left_to_others(std::string_view text, const ColumnSpec& spec) {
  return takes_usual_spellings(spec) &&
         (own_formats(spec).empty() || !by_own_formats<T>(with_first_two_swapped(text), spec));
}

std::optional<Date> any_date(std::string_view text, DateOrder order) {
  if (const std::optional<Date> date = parse_date(text, order)) return date;
  if (text.size() == 8 && count_digits(text) == 8) {
    // No date that starts with its day or its month has 19 or 20 in the place of the century too.
    const bool starts_with_year = text.starts_with("19") || text.starts_with("20");
    static const DatePattern kDigitsOnly("%Y%m%d");
    return starts_with_year ? kDigitsOnly.parse_date(text) : std::nullopt;
  }
  for (const DateSpelling& spelling : date_spellings()) {
    if (spelling.is_usual) continue;
    if (const std::optional<Date> date = spelling.pattern.parse_date(text)) return date;
  }
  return std::nullopt;
}

/// Any date, and perhaps a time of day after it.
std::optional<DateTime> any_date_time(std::string_view text, DateOrder order) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return any_date(text, order).transform(midnight);
  const std::size_t gap = text.substr(0, colon).find_last_not_of(kDigits);
  if (gap == std::string_view::npos || (text[gap] != ' ' && text[gap] != 'T')) return std::nullopt;
  const std::string_view day = text.substr(0, text.substr(0, gap).find_last_not_of(", ") + 1);
  const std::optional<Date> date = any_date(day, order);
  if (!date) return std::nullopt;

  const CivilDate civil = to_civil(*date);
  const std::string whole =
      formatted("{:04}-{}-{} {}", civil.year, civil.month, civil.day, text.substr(gap + 1));
  static const std::vector<DatePattern> kPatterns = [] {
    std::vector<DatePattern> patterns;
    for (const std::string_view zone : {"", " %#z", " UTC", " GMT"}) {
      for (const std::string_view clock : {"%T%.f", "%R", "%I:%M:%S%.f %p", "%I:%M %p"})
        patterns.emplace_back(formatted("%F {}{}", clock, zone));
    }
    return patterns;
  }();
  for (const DatePattern& pattern : kPatterns) {
    if (const auto time = pattern.parse_date_time(whole)) return time;
  }
  return std::nullopt;
}

template <class T>
bool reads_as(std::string_view text, const ColumnSpec& spec, DateOrder order) {
  T value{};
  return read_as_declared(text, spec, order, value) ||
         read_other_spelling(text, spec, order, value);
}

bool reads(std::string_view text, const ColumnSpec& spec, DateOrder order) {
  return spec.type.kind == Kind::Date ? reads_as<Date>(text, spec, order)
                                      : reads_as<DateTime>(text, spec, order);
}

/// For a text that cannot be read in an unknown order.
bool has_two_readings(std::string_view text, const ColumnSpec& spec) {
  return reads(text, spec, DateOrder::DayFirst) && reads(text, spec, DateOrder::MonthFirst);
}

bool is_read_by_own_formats(std::string_view text, const ColumnSpec& spec) {
  return spec.type.kind == Kind::Date ? by_own_formats<Date>(text, spec).has_value()
                                      : by_own_formats<DateTime>(text, spec).has_value();
}

/// Whether the number that the text starts with is too high for a month.
bool is_no_month(std::string_view text) {
  return parse_int(text.substr(0, count_digits(text))) > 12;
}

/// The `format` that reads the text, which starts with its day and month, in that order.
std::string format_for(std::string_view text, bool day_first) {
  const char mark = text[count_digits(text)];
  const auto colons = static_cast<std::size_t>(std::ranges::count(text, ':'));
  const bool has_half_of_day = text.ends_with('M') || text.ends_with('m');
  std::string format =
      formatted("{0}{2}{1}{2}%Y", day_first ? "%d" : "%m", day_first ? "%m" : "%d", mark);
  if (colons > 0) format += has_half_of_day ? " %I:%M" : " %H:%M";
  if (colons > 1) format += ":%S";
  if (has_half_of_day) format += " %p";
  return formatted("`format: \"{}\"`", format);
}

bool has_short_year(std::string_view text) {
  return std::ranges::any_of(
      std::array{"%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"},
      [&](const char* format) { return DatePattern(format).parse_date(text).has_value(); });
}

}  // namespace

bool takes_usual_dates(const ColumnSpec& spec) {
  const Kind kind = spec.type.kind;
  return (kind == Kind::Date || kind == Kind::DateTime) && takes_usual_spellings(spec);
}

bool needs_date_order(std::string_view text, const ColumnSpec& spec) {
  const auto is_digit = [&](std::size_t at) { return text[at] >= '0' && text[at] <= '9'; };
  constexpr std::size_t kShortest = std::string_view("1/2/2024").size();
  if (text.size() < kShortest || !is_digit(0)) return false;
  const std::size_t first = is_digit(1) ? 2 : 1;
  if ((text[first] != '/' && text[first] != '-') || !is_digit(first + 1)) return false;
  const std::size_t second = first + (is_digit(first + 2) ? 3 : 2);
  return text[second] == text[first] && count_digits(text.substr(second + 1)) == 4 &&
         takes_usual_dates(spec) && !is_read_by_own_formats(text, spec);
}

template <class T>
bool read_as_declared(std::string_view text, const ColumnSpec& spec, DateOrder order, T& value) {
  std::optional<T> found = by_own_formats<T>(text, spec);
  if (!found && is_left_to_others<T>(text, spec)) {
    if constexpr (std::is_same_v<T, Date>) {
      found = parse_date(text, order);
    } else {
      found = parse_date_time(text, order);
    }
  }
  if (found) value = *found;
  return found.has_value();
}

template <class T>
bool read_other_spelling(std::string_view text, const ColumnSpec& spec, DateOrder order, T& value) {
  const auto time = is_left_to_others<T>(text, spec) ? any_date_time(text, order) : std::nullopt;
  if (!time) return false;
  if constexpr (std::is_same_v<T, Date>) {
    // A spreadsheet may give a date the time of midnight. An offset would move it to another day.
    const bool has_clock = text.find_first_of("123456789", text.find(':')) != text.npos;
    if (has_clock || *time != midnight(date_of(*time))) return false;
    value = date_of(*time);
  } else {
    value = *time;
  }
  return true;
}

template bool read_as_declared(std::string_view, const ColumnSpec&, DateOrder, Date&);
template bool read_as_declared(std::string_view, const ColumnSpec&, DateOrder, DateTime&);
template bool read_other_spelling(std::string_view, const ColumnSpec&, DateOrder, Date&);
template bool read_other_spelling(std::string_view, const ColumnSpec&, DateOrder, DateTime&);

bool states_offset(std::string_view text, const ColumnSpec& spec) {
  if (text.ends_with('Z') || text.ends_with('z') || text.contains("UTC") || text.contains("GMT"))
    return true;
  for (const DatePattern& format : own_formats(spec)) {
    if (format.parse_date_time(text)) return format.has_offset();
  }
  return text.find_first_of("+-", text.find(':')) != std::string_view::npos;
}

DateOrder order_shown_by(std::string_view text, const ColumnSpec& spec) {
  if (!needs_date_order(text, spec)) return DateOrder::Unknown;
  const bool day_first = is_no_month(text);
  if (day_first == is_no_month(text.substr(count_digits(text) + 1))) return DateOrder::Unknown;
  const DateOrder order = day_first ? DateOrder::DayFirst : DateOrder::MonthFirst;
  return reads(text, spec, order) ? order : DateOrder::Unknown;
}

std::string date_order_doubt(std::string_view text, const ColumnSpec& spec, DateOrder order) {
  if (!takes_usual_dates(spec)) return {};
  const std::string swapped = with_first_two_swapped(text);
  if (swapped.empty() || reads(text, spec, order)) return {};
  if (has_two_readings(text, spec)) {
    return formatted(
        "it may be day-first or month-first, and the column's other values do not settle which; "
        "give the column {} or {}",
        format_for(text, true), format_for(text, false));
  }
  if (!reads(swapped, spec, order)) return {};
  const bool day_first = is_no_month(text);
  return formatted(
      "it fits only {}-first, but the column's other dates are read {}-first; correct it, or give "
      "the column {}",
      day_first ? "day" : "month", day_first ? "month" : "day", format_for(text, day_first));
}

std::string date_hint(std::string_view text, const ColumnSpec& spec) {
  if (has_two_readings(text, spec)) {
    return ": it may be day-first or month-first; write it as in `2024-01-31`, or give the column "
           "a `format`";
  }
  if (!own_formats(spec).empty()) {
    const auto texts =
        std::ranges::to<std::vector>(std::views::transform(own_formats(spec), &DatePattern::text));
    return formatted(" in the format {}{}", join(texts, " or "),
                     takes_usual_spellings(spec) ? ", or in a usual one" : "");
  }
  return has_short_year(text) ? ": its year has two digits; set the column's `format`, with `%y`"
                              : "";
}

}  // namespace headrace
