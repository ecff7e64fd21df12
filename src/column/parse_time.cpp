// Dates and times from text, by strftime patterns as Rust's chrono spells them.
#include <algorithm>
#include <array>
#include <span>

#include "column/calendar.h"
#include "column/parse.h"

namespace headrace {
namespace {

using Number = std::optional<int>;

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
constexpr std::array<std::string_view, 2> kHalvesOfDay = {"am", "pm"};

/// From 0, Monday.
int weekday_of(Date date) { return (((date.days + 3) % 7) + 7) % 7; }

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// What a text has said so far.
struct TimeParts {
  Number year, century, short_year, month, day, day_of_year;
  Number weekday;  ///< From 0, Monday.
  Number iso_year, iso_week, week_from_sunday, week_from_monday;
  Number hour, clock_hour, half_of_day, minute, second;
  int nanos = 0;
  int offset_seconds = 0;
  std::optional<std::int64_t> timestamp;

  std::optional<Date> date() const;
  std::optional<DateTime> date_time() const;

 private:
  std::optional<Date> date_in(int full_year) const;
};

int year_near_2000(int short_year) { return short_year + (short_year < 70 ? 2000 : 1900); }

std::optional<Date> TimeParts::date_in(int full_year) const {
  if (month && day) {
    const CivilDate civil{full_year, *month, *day};
    return is_valid(civil) ? std::optional(to_date(civil)) : std::nullopt;
  }
  const Date first = to_date({full_year, 1, 1});
  int days = -1;
  if (day_of_year) {
    days = *day_of_year - 1;
  } else if (weekday && (week_from_monday || week_from_sunday)) {
    const int first_weekday = week_from_monday ? 0 : 6;
    const int week = week_from_monday ? *week_from_monday : *week_from_sunday;
    days = ((first_weekday - weekday_of(first) + 7) % 7) + (7 * (week - 1)) +
           ((*weekday - first_weekday + 7) % 7);
  }
  if (days < 0 || days >= (is_leap_year(full_year) ? 366 : 365)) return std::nullopt;
  return Date{first.days + days};
}

std::optional<Date> TimeParts::date() const {
  std::optional<Date> found;
  if (timestamp) {
    found = date_of({*timestamp, 0});
  } else if (year) {
    found = date_in(*year);
  } else if (short_year) {
    found = date_in(century ? (*century * 100) + *short_year : year_near_2000(*short_year));
  } else if (iso_year && iso_week && weekday) {
    // Week 1 holds 4 January, and a week belongs to the year of its Thursday.
    const Date fourth = to_date({*iso_year, 1, 4});
    const int monday = fourth.days - weekday_of(fourth) + (7 * (*iso_week - 1));
    if (to_civil({monday + 3}).year == *iso_year) found = Date{monday + *weekday};
  }
  if (!found || *found < kFirstDate || *found > kLastDate) return std::nullopt;
  if (weekday && *weekday != weekday_of(*found)) return std::nullopt;
  return found;
}

std::optional<DateTime> TimeParts::date_time() const {
  const std::optional<Date> whole_day = date();
  if (!whole_day || (clock_hour && !half_of_day)) return std::nullopt;
  if (timestamp) return DateTime{*timestamp, nanos};
  const int hours = clock_hour ? (*clock_hour % 12) + (12 * *half_of_day) : hour.value_or(0);
  const int seconds = (hours * 3600) + (minute.value_or(0) * 60) + second.value_or(0);
  const DateTime time{midnight(*whole_day).seconds + seconds - offset_seconds, nanos};
  if (date_of(time) < kFirstDate || date_of(time) > kLastDate) return std::nullopt;
  return time;
}

/// The pattern that a specifier is short for, or nothing.
std::string_view expansion(char specifier) {
  switch (specifier) {
    case 'D':
    case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'v': return "%e-%b-%Y";
    case 'R': return "%H:%M";
    case 'T':
    case 'X': return "%H:%M:%S";
    case 'r': return "%I:%M:%S %p";
    case 'c': return "%a %b %e %H:%M:%S %Y";
    case '+': return "%Y-%m-%dT%H:%M:%S%.f%:z";
    case 't':
    case 'n': return " ";
    default: return {};
  }
}

/// Each member consumes the front of the text, and returns whether it matched.
class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : text_(text) {}

  bool follow(std::string_view pattern);
  bool follow_to_end(std::string_view pattern) { return follow(pattern) && text_.empty(); }
  bool any_of(std::string_view characters);
  const TimeParts& parts() const { return parts_; }

 private:
  bool field(char specifier, std::string_view modifier);
  bool digits(std::size_t fewest, std::size_t most, int& value);
  bool number(Number& into, std::size_t width, int lowest, int highest);
  bool full_year(Number& into);
  bool name(Number& into, std::span<const std::string_view> names, int first);
  bool word(std::string_view lower_case);
  bool fraction(std::string_view modifier);
  bool offset(bool minutes_optional);
  bool timestamp();
  void skip_spaces();

  std::string_view text_;
  TimeParts parts_;
};

bool TimeReader::follow(std::string_view pattern) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (is_space(pattern[i])) {
      skip_spaces();
    } else if (pattern[i] != '%') {
      if (!any_of(pattern.substr(i, 1))) return false;
    } else {
      const std::size_t end = pattern.find_first_not_of("-_0.369:#", i + 1);
      if (end == std::string_view::npos) return false;
      if (!field(pattern[end], pattern.substr(i + 1, end - i - 1))) return false;
      i = end;
    }
  }
  return true;
}

bool TimeReader::field(char specifier, std::string_view modifier) {
  if (modifier == "_" || specifier == 'e' || specifier == 'k' || specifier == 'l') skip_spaces();
  Number scratch;
  switch (specifier) {
    case 'Y': return full_year(parts_.year);
    case 'C': return number(parts_.century, 2, 0, 99);
    case 'y': return number(parts_.short_year, 2, 0, 99);
    case 'm': return number(parts_.month, 2, 1, 12);
    case 'b':
    case 'h':
    case 'B': return name(parts_.month, kMonths, 1);
    case 'd':
    case 'e': return number(parts_.day, 2, 1, 31);
    case 'j': return number(parts_.day_of_year, 3, 1, 366);
    case 'a':
    case 'A': return name(parts_.weekday, kWeekdays, 0);
    case 'u':
    case 'w':
      if (!number(scratch, 1, specifier == 'u' ? 1 : 0, specifier == 'u' ? 7 : 6)) return false;
      parts_.weekday = (*scratch + 6) % 7;
      return true;
    case 'U': return number(parts_.week_from_sunday, 2, 0, 53);
    case 'W': return number(parts_.week_from_monday, 2, 0, 53);
    case 'V': return number(parts_.iso_week, 2, 1, 53);
    case 'G': return full_year(parts_.iso_year);
    case 'g':
      if (!number(scratch, 2, 0, 99)) return false;
      parts_.iso_year = year_near_2000(*scratch);
      return true;
    case 'H':
    case 'k': return number(parts_.hour, 2, 0, 23);
    case 'I':
    case 'l': return number(parts_.clock_hour, 2, 1, 12);
    case 'p':
    case 'P': return name(parts_.half_of_day, kHalvesOfDay, 0);
    case 'M': return number(parts_.minute, 2, 0, 59);
    case 'S': return number(parts_.second, 2, 0, 59);
    case 'f': return fraction(modifier);
    case 'z': return offset(modifier == "#");
    case 'Z':  // Abbreviations are ambiguous, so a zone's name is passed over.
      while (!text_.empty() && !is_space(text_.front())) text_.remove_prefix(1);
      return true;
    case 's': return timestamp();
    case '%': return any_of("%");
    default: return !expansion(specifier).empty() && follow(expansion(specifier));
  }
}

bool TimeReader::any_of(std::string_view characters) {
  if (text_.empty() || !characters.contains(text_.front())) return false;
  text_.remove_prefix(1);
  return true;
}

void TimeReader::skip_spaces() {
  while (!text_.empty() && is_space(text_.front())) text_.remove_prefix(1);
}

bool TimeReader::digits(std::size_t fewest, std::size_t most, int& value) {
  std::size_t count = 0;
  value = 0;
  for (; count < std::min(most, text_.size()) && text_[count] >= '0' && text_[count] <= '9';
       ++count) {
    value = (value * 10) + (text_[count] - '0');
  }
  text_.remove_prefix(count);
  return count >= fewest;
}

bool TimeReader::number(Number& into, std::size_t width, int lowest, int highest) {
  return digits(1, width, into.emplace()) && *into >= lowest && *into <= highest;
}

/// All four digits are needed, or 1/2/24 would quietly be a day in the first century.
bool TimeReader::full_year(Number& into) { return digits(4, 4, into.emplace()); }

bool TimeReader::word(std::string_view lower_case) {
  const auto fold = [](char c) { return static_cast<char>(c | 0x20); };
  if (!std::ranges::equal(text_.substr(0, lower_case.size()), lower_case, {}, fold)) return false;
  text_.remove_prefix(lower_case.size());
  return true;
}

bool TimeReader::name(Number& into, std::span<const std::string_view> names, int first) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (word(names[i]) || word(names[i].substr(0, 3))) {
      into = first + static_cast<int>(i);
      return true;
    }
  }
  return false;
}

bool TimeReader::fraction(std::string_view modifier) {
  constexpr std::size_t kPlaces = 9;
  if (modifier.starts_with('.')) {
    if (!any_of(".")) return true;
  } else if (modifier.empty()) {  // A count of nanoseconds, not a fraction.
    return digits(1, kPlaces, parts_.nanos);
  }
  const bool fixed = modifier.back() >= '1' && modifier.back() <= '9';
  const std::size_t width = fixed ? static_cast<std::size_t>(modifier.back() - '0') : kPlaces;
  const std::size_t before = text_.size();
  if (!digits(fixed ? width : 1, width, parts_.nanos)) return false;
  for (std::size_t places = before - text_.size(); places < kPlaces; ++places) parts_.nanos *= 10;
  while (!fixed && any_of("0123456789")) {
  }
  return true;
}

bool TimeReader::offset(bool minutes_optional) {
  if (any_of("Zz")) return true;
  const int sign = text_.starts_with('-') ? -1 : 1;
  int hours = 0;
  int minutes = 0;
  if (!any_of("+-") || !digits(2, 2, hours)) return false;
  const bool has_minutes = any_of(":") || !minutes_optional || !text_.empty();
  if (has_minutes && !digits(2, 2, minutes)) return false;
  parts_.offset_seconds = sign * ((hours * 3600) + (minutes * 60));
  return hours < 24 && minutes < 60;
}

bool TimeReader::timestamp() {
  constexpr std::size_t kLongest = 13;
  const std::size_t length = std::min(text_.find_first_not_of("-0123456789"), text_.size());
  if (length <= kLongest) parts_.timestamp = parse_int(text_.substr(0, length));
  text_.remove_prefix(length);
  return parts_.timestamp.has_value();
}

/// RFC 3339, in which the offset may be left out.
std::optional<DateTime> parse_iso_date_time(std::string_view text) {
  TimeReader reader(text);
  if (!reader.follow("%Y-%m-%d") || !reader.any_of("Tt ") || !reader.follow("%H:%M:%S%.f")) {
    return std::nullopt;
  }
  if (!reader.follow_to_end("") && !reader.follow_to_end("%:z")) return std::nullopt;
  return reader.parts().date_time();
}

/// `parse` gives the reading with the day first, or that with the month first.
template <class Parse>
auto in_order(DateOrder order, Parse parse) {
  if (order != DateOrder::Unknown) return parse(order == DateOrder::DayFirst);
  const auto day_first = parse(true);
  const auto month_first = parse(false);
  if (!day_first || !month_first) return day_first ? day_first : month_first;
  return day_first == month_first ? day_first : std::nullopt;
}

}  // namespace

std::optional<Date> parse_date(std::string_view text, std::string_view format) {
  if (format.empty()) return parse_usual_date(text, DateOrder::Unknown);
  TimeReader reader(text);
  return reader.follow_to_end(format) ? reader.parts().date() : std::nullopt;
}

std::optional<DateTime> parse_date_time(std::string_view text, std::string_view format) {
  if (format.empty()) return parse_usual_date_time(text, DateOrder::Unknown);
  TimeReader reader(text);
  return reader.follow_to_end(format) ? reader.parts().date_time() : std::nullopt;
}

std::optional<Date> parse_usual_date(std::string_view text, DateOrder order) {
  const bool has_slash = text.contains('/');
  if (const auto date = parse_date(text, has_slash ? "%Y/%m/%d" : "%Y-%m-%d")) return date;
  return in_order(order, [&](bool day_first) {
    if (has_slash) return parse_date(text, day_first ? "%d/%m/%Y" : "%m/%d/%Y");
    return parse_date(text, day_first ? "%d-%m-%Y" : "%m-%d-%Y");
  });
}

std::optional<DateTime> parse_usual_date_time(std::string_view text, DateOrder order) {
  if (const auto time = parse_iso_date_time(text)) return time;
  return in_order(order, [&](bool day_first) {
    const auto time = parse_date_time(text, day_first ? "%d/%m/%Y %T" : "%m/%d/%Y %T");
    return time ? time : parse_date_time(text, day_first ? "%d/%m/%Y %R" : "%m/%d/%Y %R");
  });
}

}  // namespace headrace
