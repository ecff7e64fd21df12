#include "format/xlsx/cells.h"

#include <array>
#include <charconv>
#include <cmath>

#include "column/calendar.h"
#include "column/decimal.h"
#include "column/json_text.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/number_spellings.h"
#include "format/xlsx/format.h"

namespace headrace::xlsx {
namespace {

using Shows = NumberFormat::Shows;

constexpr std::int64_t kMillisPerDay = kSecondsPerDay * 1000;
constexpr std::int64_t kNanosPerMilli = 1'000'000;
/// Excel takes 1900 for a leap year, and this for its 29 February.
constexpr double kMissingDay = 60;

/// Whether rounding it to a float and to Excel's digits would change nothing, or it is a whole
/// number that its writer meant exactly.
bool is_exact_as_written(Text number) {
  const bool is_plain =
      std::ranges::none_of(number, [](char byte) { return (byte | 0x20) == 'e'; });
  return is_plain && (number.size() <= kSignificantDigits || !number.contains('.'));
}

/// The digits that Excel keeps.
std::optional<Decimal> as_excel_has_it(Text number) {
  if (is_exact_as_written(number)) return parse_decimal(number);
  const std::optional<double> value = parse_float(number);
  if (!value) return std::nullopt;
  // What is left of subtracting equal amounts may have more places than a decimal.
  if (constexpr double kNothing = 1e-23; std::abs(*value) < kNothing) return Decimal(0, 0);
  std::array<char, 32> text{};
  const char* const end = std::to_chars(text.begin(), text.end(), *value,
                                        std::chars_format::scientific, kSignificantDigits - 1)
                              .ptr;
  return parse_decimal({text.data(), end});
}

/// Half away from zero, as Excel does.
Decimal rounded_as_shown(Decimal value, int places) {
  if (places == NumberFormat::kAllPlaces || value.scale() <= places) return value;
  const Int128 unit = decimal::power_of_ten(value.scale() - places);
  return {(value.coefficient() + (value.coefficient() < 0 ? -unit / 2 : unit / 2)) / unit, places};
}

/// What a cell with a date's or a time's format holds.
Kind kind_shown(Shows shows, double serial, bool is_1904) {
  if (shows == Shows::Duration) return Kind::Duration;
  if (serial >= 0 && serial < 1 && (shows == Shows::Time || !is_1904)) return Kind::Time;
  if (shows == Shows::Time && serial <= kMissingDay) return Kind::Duration;
  return shows == Shows::Date && serial == std::floor(serial) ? Kind::Date : Kind::DateTime;
}

/// A number whose date format was lost. Other numbers may be years, or dates such as 20240131.
bool is_likely_serial(Text number) {
  constexpr double kIn1927 = 10'000;
  constexpr double kIn2119 = 80'000;
  const double serial = parse_float(number).value_or(0);
  return serial >= kIn1927 && serial <= kIn2119;
}

}  // namespace

Text CellPrinter::printed(const auto& print_it) const {
  std::array<char, kMaxScalarBytes>
      room;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is written first.
  return arena_.copy({room.data(), print_it(room.data())});
}

Text CellPrinter::shortest(Text number) const {
  if (is_exact_as_written(number) && (!number.ends_with('0') || !number.contains('.')))
    return number;
  const std::optional<double> value = parse_float(number);
  if (!value) return number;
  const bool is_extreme = std::abs(*value) >= 1e21 || (*value != 0 && std::abs(*value) < 1e-21);
  return printed(
      [&](char* out) { return is_extreme ? print_json(out, *value) : print(out, *value); });
}

Text CellPrinter::with_places(Text number, int least, int most) const {
  const std::optional<Decimal> digits = as_excel_has_it(number);
  if (!digits) return number;
  const Decimal shown = decimal::normalised(rounded_as_shown(*digits, most));
  return printed([&](char* out) {
    return print(out,
                 shown.scale() < least ? decimal::with_scale(shown, least).value_or(shown) : shown);
  });
}

/// `kind` is the column's, or Null for the one that the cell shows. Times are to the millisecond.
Text CellPrinter::time_text(const Cell& cell, Kind kind) const {
  constexpr double kMostDays = 2'958'466;
  constexpr double kMostDaysInSpan = 100'000;
  const double serial = parse_float(cell.text).value_or(kMostDays);
  if (std::abs(serial) >= kMostDays) return cell.text;
  const Kind shown =
      cell.format.shows == Shows::Number ? kind : kind_shown(cell.format.shows, serial, is_1904_);
  const std::int64_t millis = std::llround(serial * kMillisPerDay);
  if (shown == Kind::Time || shown == Kind::Duration) {
    if (std::abs(serial) > kMostDaysInSpan) return cell.text;
    const bool is_time = (kind == Kind::Null ? shown : kind) != Kind::Duration && millis >= 0 &&
                         millis < kMillisPerDay;
    return printed([&](char* out) {
      return (is_time ? print_time : print_duration)(out, millis * kNanosPerMilli);
    });
  }
  if (!is_1904_ && std::floor(serial) == kMissingDay) return arena_.copy("1900-02-29");
  const bool is_early = serial >= 1 && serial < kMissingDay;
  const Date epoch = is_1904_ ? to_date({1904, 1, 1}) : to_date({1899, 12, is_early ? 31 : 30});
  const std::int64_t fraction = ((millis % 1000) + 1000) % 1000;
  const DateTime time(midnight(epoch).seconds + ((millis - fraction) / 1000),
                      fraction * kNanosPerMilli);
  if (date_of(time) < kFirstDate || date_of(time) > kLastDate) return cell.text;
  const bool is_date =
      (kind == Kind::Null ? shown : kind) == Kind::Date && time == midnight(date_of(time));
  return printed([&](char* out) { return is_date ? print(out, date_of(time)) : print(out, time); });
}

Text CellPrinter::plain(const Cell& cell) const {
  const NumberFormat format = cell.format;
  if (cell.type == CellType::Bool)
    return arena_.copy(parse_bool(cell.text)
                           .transform([](bool is) { return Text(is ? "true" : "false"); })
                           .value_or(cell.text));
  if (cell.type == CellType::IsoDate && format.shows == Shows::Date &&
      cell.text.contains("T00:00:00"))
    return cell.text.substr(0, cell.text.find('T'));
  if (cell.type != CellType::Number) return cell.text;
  if (format.shows != Shows::Number) return time_text(cell, Kind::Null);
  if (format.most_places == NumberFormat::kAllPlaces) return shortest(cell.text);
  const Text text = with_places(cell.text, format.least_places, NumberFormat::kAllPlaces);
  if (text.size() >= format.least_digits || count_digits(text) < text.size()) return text;
  return arena_.copy(std::string(format.least_digits - text.size(), '0').append(text));
}

bool CellPrinter::is_typed_date(const Cell& cell, const ColumnSpec& column) {
  if (cell.type != CellType::Number) return cell.type == CellType::IsoDate;
  // An empty pattern stands for the usual spellings.
  const bool has_own_format =
      !column.date_formats.empty() && !column.date_formats.back().text().empty();
  return cell.format.shows != Shows::Number ||
         (!has_own_format && !column.inferred && is_likely_serial(cell.text));
}

Text CellPrinter::for_column(const Cell& cell, const ColumnSpec& column) const {
  const Kind kind = column.type.kind;
  const NumberFormat format = cell.format;
  if (cell.type != CellType::Number) return plain(cell);
  if (kind == Kind::Date || kind == Kind::DateTime)
    return is_typed_date(cell, column) ? time_text(cell, kind) : plain(cell);
  if (kind == Kind::Time || kind == Kind::Duration)
    return format.shows != Shows::Number ? time_text(cell, kind) : plain(cell);
  if (!is_numeric(kind) || format.shows != Shows::Number) return plain(cell);
  if (column.inferred && (kind == Kind::Decimal || format.least_digits > 1)) return plain(cell);
  if (kind == Kind::Float) return shortest(cell.text);
  if (kind == Kind::Int)
    return is_exact_as_written(cell.text) ? cell.text
                                          : with_places(cell.text, 0, NumberFormat::kAllPlaces);
  // A scale with more places than the cell shows keeps them.
  const int most = format.most_places == NumberFormat::kAllPlaces
                       ? NumberFormat::kAllPlaces
                       : std::max<int>(format.most_places, column.type.scale);
  return with_places(cell.text, format.least_places, most);
}

Value CellPrinter::value(const Cell& cell) const {
  if (cell.type == CellType::Empty) return {};
  const Text text = plain(cell);
  std::optional<Value> typed;
  if (cell.type == CellType::Bool) {
    typed = parse_scalar(Kind::Bool, text);
  } else if (cell.type == CellType::IsoDate ||
             (cell.type == CellType::Number && cell.format.shows != Shows::Number)) {
    for (const Kind kind : {Kind::Date, Kind::DateTime, Kind::Time, Kind::Duration})
      typed = typed ? typed : parse_scalar(kind, text);
  } else if (cell.type == CellType::Number && !is_zero_padded(text)) {
    const std::optional<Decimal> amount =
        cell.format.least_places > 0 ? parse_decimal(text) : std::nullopt;
    typed = amount ? Value(*amount, text) : parse_scalar(Kind::Int, text);
    if (!typed && text.contains('.')) typed = parse_scalar(Kind::Float, text);
  }
  return typed.value_or(Value(text));
}

}  // namespace headrace::xlsx
