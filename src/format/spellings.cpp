#include "format/spellings.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/parse.h"

namespace headrace {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::size_t count_digits(std::string_view text) {
  return std::min(text.find_first_not_of(kDigits), text.size());
}

/// The size of the separator at the front of `text`. A space stands for the no-break ones too.
std::size_t separator_size(std::string_view text, std::string_view separator) {
  if (text.starts_with(separator)) return separator.size();
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF"}) {
    if (separator == " " && text.starts_with(space)) return space.size();
  }
  return 0;
}

/// Groups have three digits, or in India two before the last, so that 1,5 is never read as 15.
std::optional<std::string> respell(std::string_view text, char decimal,
                                   std::string_view thousands) {
  std::string plain;
  const auto take = [&](std::size_t size) {
    plain += text.substr(0, size);
    text.remove_prefix(size);
    return size;
  };
  if (text.starts_with('-') || text.starts_with('+')) take(1);
  const bool starts_with_zero = text.starts_with('0');
  std::size_t group = take(count_digits(text));
  bool grouped = false;
  while (const std::size_t size = separator_size(text, thousands)) {
    if (starts_with_zero || group > 3 || group < (grouped ? 2 : 1)) return std::nullopt;
    text.remove_prefix(size);
    group = take(count_digits(text));
    grouped = true;
  }
  if (grouped && group != 3) return std::nullopt;
  if (text.starts_with(decimal)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.contains('.')) return std::nullopt;
  return plain.append(text);
}

/// An empty format stands for the usual spellings.
std::span<const std::string> own_formats(const ColumnSpec& spec) {
  const std::span<const std::string> formats = spec.date_formats;
  return !formats.empty() && formats.back().empty() ? formats.first(formats.size() - 1) : formats;
}

bool takes_usual_spellings(const ColumnSpec& spec) {
  return spec.date_formats.empty() || spec.date_formats.back().empty();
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
std::optional<T> parse_as(std::string_view text, std::string_view format) {
  if constexpr (std::is_same_v<T, Date>) {
    return parse_date(text, format);
  } else {
    return parse_date_time(text, format);
  }
}

template <class T>
std::optional<T> by_own_formats(std::string_view text, const ColumnSpec& spec) {
  for (const std::string& format : own_formats(spec)) {
    if (const std::optional<T> value = parse_as<T>(text, format)) return value;
  }
  return std::nullopt;
}

/// Other spellings may not take what the pipeline's formats read the other way round.
template <class T>
bool is_left_to_others(std::string_view text, const ColumnSpec& spec) {
  return takes_usual_spellings(spec) &&
         (own_formats(spec).empty() || !by_own_formats<T>(with_first_two_swapped(text), spec));
}

template <class T>
bool as_declared(std::string_view text, const ColumnSpec& spec, T& value) {
  std::optional<T> found = by_own_formats<T>(text, spec);
  if (!found && is_left_to_others<T>(text, spec)) found = parse_as<T>(text, {});
  if (found) value = *found;
  return found.has_value();
}

/// With dots the day comes first, and with slashes and dashes the month.
constexpr std::array<std::string_view, 17> kDateFormats = {
    "%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y",  "%Y/%m/%d",     "%m-%d-%Y",     "%Y.%m.%d",
    "%d %b %Y", "%d-%b-%Y", "%d/%b/%Y",  "%d. %b %Y",    "%b %d, %Y",    "%b %d %Y",
    "%b-%d-%Y", "%Y-%b-%d", "%d %b, %Y", "%a, %d %b %Y", "%a, %b %d, %Y"};

std::optional<Date> any_date(std::string_view text) {
  if (text.size() == 8 && count_digits(text) == 8) {
    // No date that starts with its day or its month has 19 or 20 in the place of the century too.
    const bool starts_with_year = text.starts_with("19") || text.starts_with("20");
    return starts_with_year ? parse_date(text, "%Y%m%d") : std::nullopt;
  }
  for (const std::string_view format : kDateFormats) {
    if (const std::optional<Date> date = parse_date(text, format)) return date;
  }
  return std::nullopt;
}

/// Any date, and perhaps a time of day after it.
std::optional<DateTime> any_date_time(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return any_date(text).transform(midnight);
  const std::size_t gap = text.substr(0, colon).find_last_not_of(kDigits);
  if (gap == std::string_view::npos || (text[gap] != ' ' && text[gap] != 'T')) return std::nullopt;
  const std::string_view day = text.substr(0, text.substr(0, gap).find_last_not_of(", ") + 1);
  const std::optional<Date> date = any_date(day);
  if (!date) return std::nullopt;

  const CivilDate civil = to_civil(*date);
  const std::string whole =
      formatted("{:04}-{}-{} {}", civil.year, civil.month, civil.day, text.substr(gap + 1));
  for (const std::string_view zone : {"", " %#z", " UTC", " GMT"}) {
    for (const std::string_view clock : {"%T%.f", "%R", "%I:%M:%S%.f %p", "%I:%M %p"}) {
      if (const auto time = parse_date_time(whole, formatted("%F {}{}", clock, zone))) return time;
    }
  }
  return std::nullopt;
}

template <class T>
bool reads(std::string_view text, const ColumnSpec& spec) {
  T value{};
  return as_declared(text, spec, value) || read_other_spelling(text, spec, value);
}

bool has_short_year(std::string_view text) {
  return std::ranges::any_of(
      std::array{"%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"},
      [&](const char* format) { return parse_date(text, format).has_value(); });
}

}  // namespace

std::optional<std::string> plain_number(std::string_view text, const ReadOptions& options) {
  return respell(text, options.decimal_separator, options.thousands_separator);
}

bool read_as_declared(std::string_view text, const ColumnSpec& spec, Date& value) {
  return as_declared(text, spec, value);
}

bool read_as_declared(std::string_view text, const ColumnSpec& spec, DateTime& value) {
  return as_declared(text, spec, value);
}

bool read_other_spelling(std::string_view text, const ColumnSpec& spec, Date& value) {
  // A spreadsheet may give a date the time of midnight. An offset would move it to another day.
  const std::optional<DateTime> time =
      is_left_to_others<Date>(text, spec) ? any_date_time(text) : std::nullopt;
  if (!time || *time != midnight(date_of(*time))) return false;
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos && text.find_first_of("123456789", colon) != text.npos) {
    return false;
  }
  value = date_of(*time);
  return true;
}

bool read_other_spelling(std::string_view text, const ColumnSpec& spec, DateTime& value) {
  const std::optional<DateTime> time =
      is_left_to_others<DateTime>(text, spec) ? any_date_time(text) : std::nullopt;
  if (time) value = *time;
  return time.has_value();
}

bool fits_only_swapped(std::string_view text, const ColumnSpec& spec) {
  const Kind kind = spec.type.kind;
  if ((kind != Kind::Date && kind != Kind::DateTime) || !takes_usual_spellings(spec)) return false;
  const auto fits = kind == Kind::Date ? reads<Date> : reads<DateTime>;
  const std::string swapped = with_first_two_swapped(text);
  return !swapped.empty() && fits(swapped, spec) && !fits(text, spec);
}

std::string number_hint(std::string_view text, Kind kind, const ReadOptions& options) {
  if (options.format != Format::Csv) return {};
  if (text.find_first_of(kDigits) == std::string_view::npos) {
    return "; if it stands for a missing value, list it in `null_values` in the Source's `options`";
  }
  struct Marks {
    char decimal;
    std::string_view thousands;
  };
  constexpr std::array<Marks, 7> kKnown = {
      {{'.', ""}, {',', ""}, {'.', ","}, {',', "."}, {'.', " "}, {',', " "}, {'.', "'"}}};
  std::vector<std::string> values;
  std::vector<std::string> readings;
  for (const auto& [decimal, thousands] : kKnown) {
    const std::optional<std::string> plain = respell(text, decimal, thousands);
    if (!plain || !parse_scalar(kind, *plain) || std::ranges::contains(values, *plain)) continue;
    std::vector<std::string> keys;
    if (decimal != options.decimal_separator) {
      keys.push_back(formatted("`decimal_separator: \"{}\"`", decimal));
    }
    if (!thousands.empty()) keys.push_back(formatted("`thousands_separator: \"{}\"`", thousands));
    if (keys.empty()) continue;
    values.push_back(*plain);
    readings.push_back(formatted("if it means {}, set {}", *plain, join(keys, " and ")));
  }
  return readings.empty() ? "" : formatted("; {} in the Source's `options`", join(readings, "; "));
}

std::string date_hint(std::string_view text, const ColumnSpec& spec) {
  if (fits_only_swapped(text, spec)) {
    const std::size_t first = count_digits(text);
    const bool day_first = parse_int(text.substr(0, first)) > 12;
    return formatted(
        ": it fits only {0}-first, but such dates are read {1}-first; set the column's "
        "`format`, such as \"{2}{4}{3}{4}%Y{5}\"",
        day_first ? "day" : "month", day_first ? "month" : "day", day_first ? "%d" : "%m",
        day_first ? "%m" : "%d", text[first],
        std::array{"", " %H:%M", " %H:%M:%S"}[std::min<long>(std::ranges::count(text, ':'), 2)]);
  }
  if (!own_formats(spec).empty()) {
    return formatted(" in the format {}{}", join(own_formats(spec), " or "),
                     takes_usual_spellings(spec) ? ", or in a usual one" : "");
  }
  return has_short_year(text) ? ": its year has two digits; set the column's `format`, with `%y`"
                              : "";
}

}  // namespace headrace
