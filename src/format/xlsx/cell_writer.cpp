#include "format/xlsx/cell_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/nested.h"
#include "column/print.h"
#include "column/zone.h"
#include "format/encoding.h"
#include "format/xlsx/format.h"
#include "format/xlsx/strings.h"
#include "format/xml/parser.h"

namespace headrace::xlsx {
namespace {

constexpr Date kDayZero = to_date({1899, 12, 30});
/// Programs disagree about the days before this one, and Excel has none before 1900.
constexpr Date kFirstSafeDay = to_date({1900, 3, 1});

Style after(Style style, int steps) {
  return static_cast<Style>(std::to_underlying(style) + steps);
}

bool has_safe_digits(Int128 digits) {
  const Int128 limit = decimal::power_of_ten(kSignificantDigits);
  return digits < limit && digits > -limit;
}

/// That of its longest line. East Asian characters count twice.
std::size_t shown_width(std::string_view text) {
  std::size_t most = 0;
  std::size_t line = 0;
  for (const char byte : text) {
    line = byte == '\n' ? 0
                        : line + (continues_character(byte) ? 0 : 1) +
                              (static_cast<unsigned char>(byte) >= 0xE3 ? 1 : 0);
    most = std::max(most, line);
  }
  return most;
}

}  // namespace

void CellWriter::open(Style style, std::string_view rest) {
  out_.append("<c");
  if (style != Style::General) {
    out_.append(" s=\"");
    out_.commit(print(out_.reserve(kMaxScalarBytes), std::int64_t{std::to_underlying(style)}));
    out_.append('"');
  }
  out_.append(rest);
}

std::size_t CellWriter::write_number(auto number, Style style) {
  open(style, "><v>");
  const std::size_t start = out_.size();
  if constexpr (std::is_same_v<decltype(number), double>) {
    out_.commit(print_json(out_.reserve(kMaxScalarBytes), number));
  } else {
    out_.commit(print(out_.reserve(kMaxScalarBytes), number));
  }
  const std::size_t size = out_.size() - start;
  out_.append("</v></c>");
  return size;
}

std::size_t CellWriter::write_null() {
  out_.append("<c/>");
  return 0;
}

std::size_t CellWriter::write_text(std::string_view text, Style style) {
  const bool looks_computed = !text.empty() && std::string_view("=+-@").contains(text.front());
  const bool has_outer_space =
      !text.empty() && (xml::kSpace.contains(text.front()) || xml::kSpace.contains(text.back()));
  open(looks_computed && style == Style::General ? Style::Quoted : style,
       has_outer_space ? R"( t="inlineStr"><is><t xml:space="preserve">)"
                       : R"( t="inlineStr"><is><t>)");
  append_text(text, out_);
  out_.append("</t></is></c>");
  return shown_width(text);
}

std::size_t CellWriter::write(bool value) {
  out_.append(value ? R"(<c t="b"><v>1</v></c>)" : R"(<c t="b"><v>0</v></c>)");
  return std::string_view("FALSE").size();
}

/// Without a format, Excel shows an exponent from twelve digits on.
std::size_t CellWriter::write(std::int64_t value) {
  return has_safe_digits(value) ? write_number(value, Style::Whole)
                                : write_text(std::to_string(value));
}

std::size_t CellWriter::write(double value) {
  constexpr std::size_t kMostShown = 12;
  return std::isfinite(value) ? std::min(write_number(value, Style::General), kMostShown)
                              : write_text(to_text(Value(value)));
}

std::size_t CellWriter::write(Decimal value) {
  const Decimal bare = has_safe_digits(value.coefficient()) && value.scale() <= kMostPlaces
                           ? value
                           : decimal::normalised(value);
  if (!has_safe_digits(bare.coefficient()) || bare.scale() > kMostPlaces)
    return write_text(to_text(Value(value)));
  const int places = std::min(value.scale(), kMostPlaces);
  const std::size_t size =
      write_number(bare, places == 0 ? Style::Whole : after(Style::OnePlace, places - 1));
  // With the separators of thousands.
  return size + ((size - bare.scale()) / 3) + (places - bare.scale());
}

std::size_t CellWriter::write(Date value) {
  if (value < kFirstSafeDay) return write_text(to_text(Value(value)));
  write_number(std::int64_t{value.days - kDayZero.days}, Style::Date);
  return std::string_view("2024-01-31").size();
}

std::size_t CellWriter::write_days(std::int64_t seconds, std::int64_t nanos, Style style,
                                   std::size_t width) {
  const double days =
      (static_cast<double>(seconds) + (static_cast<double>(nanos) / kNanosPerSecond)) /
      kSecondsPerDay;
  write_number(days, after(style, nanos == 0 ? 0 : 1));
  return width + (nanos == 0 ? 0 : std::string_view(".000").size());
}

/// A sheet has no zones, so it gets what the zone's clocks show.
std::size_t CellWriter::write(DateTime value) {
  const DateTime local = local_time(value);
  // Excel rounds the last instant of its last day up to a day that it lacks.
  const bool is_past_last = local > DateTime(midnight(kLastDate).seconds + kSecondsPerDay - 1, 0);
  if (date_of(local) < kFirstSafeDay || is_past_last) return write_text(to_text(Value(value)));
  return write_days(local.seconds - midnight(kDayZero).seconds, local.nanos, Style::DateTime,
                    std::string_view("2024-01-31 08:30:00").size());
}

std::size_t CellWriter::write_nanos(Kind kind, std::int64_t nanos) {
  if (nanos < 0) return write_text(to_text(Value(kind, nanos)));
  const std::int64_t seconds = nanos / kNanosPerSecond;
  return write_days(seconds, nanos % kNanosPerSecond,
                    kind == Kind::Time ? Style::Time : Style::Duration,
                    std::to_string(seconds / 3600).size() + std::string_view("0:00:00").size());
}

std::size_t CellWriter::write(const Value& value) {
  switch (value.kind()) {
    case Kind::Null: return write_null();
    case Kind::Bool: return write(value.as<bool>());
    case Kind::Int: return write(value.as<std::int64_t>());
    case Kind::Float: return write(value.as<double>());
    case Kind::Decimal: return write(value.as<Decimal>());
    case Kind::Date: return write(value.as<Date>());
    case Kind::DateTime: return write(value.as<DateTime>());
    case Kind::Time:
    case Kind::Duration: return write_nanos(value.kind(), value.as<std::int64_t>());
    default: return write_text(to_text(value));
  }
}

std::size_t CellWriter::write(const Column& column, Row row, Type type) {
  if (column.is_null(row)) return write_null();
  return column.kind() == Kind::String ? write_text(column.values<Text>()[row])
                                       : write(shown_value(column, row, type));
}

}  // namespace headrace::xlsx
