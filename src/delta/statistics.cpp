#include "delta/statistics.h"

#include <algorithm>
#include <cmath>

#include "column/calendar.h"
#include "column/decimal.h"
#include "column/narrow_floats.h"
#include "column/parse.h"
#include "column/print.h"
#include "delta/json.h"

namespace headrace::delta {
namespace {

constexpr std::int64_t kNanosPerMilli = 1'000'000;

DateTime later_by(DateTime time, std::int64_t nanos) {
  nanos += time.nanos;
  return {time.seconds + (nanos / kNanosPerSecond), nanos % kNanosPerSecond, time.zone};
}

/// Null if other readers could not take it as a bound.
Value written_bound(const Value& value, bool is_upper) {
  switch (value.kind()) {
    case Kind::Bool:
    case Kind::Int:
    case Kind::String: return value;
    case Kind::Float: return std::isfinite(value.as<double>()) ? value : Value();
    case Kind::Decimal: return {value.as<Decimal>(), to_text(value)};
    case Kind::Date: return parse_date(to_text(value)) ? Value(to_text(value)) : Value();
    case Kind::DateTime: {
      // The log has milliseconds, and not every reader allows for that.
      const auto exact = value.as<DateTime>();
      const DateTime time = later_by(exact, is_upper ? kNanosPerMilli - 1 : 0);
      const std::string_view zone = time.zone == Zone::None ? "" : "Z";
      const auto clock = [](DateTime at) {
        const std::string text = to_text(Value(DateTime(at.seconds, 0)));
        const auto parsed = parse_iso_date_time(text);
        return parsed && parsed->seconds == at.seconds ? std::optional(text) : std::nullopt;
      };
      if (const auto text = clock(time))
        return Value(formatted("{}.{:03}{}", *text, time.nanos / kNanosPerMilli, zone));
      // No millisecond follows the end of 9999.
      const auto text = clock(exact);
      return text ? Value(formatted("{}.{:06}{}", *text, exact.nanos / 1000, zone)) : Value();
    }
    default: return {};
  }
}

std::optional<double> as_float(const Value& number) {
  if (number.kind() == Kind::Int) return static_cast<double>(number.as<std::int64_t>());
  if (number.kind() == Kind::Decimal) return decimal::to_float(number.as<Decimal>());
  if (number.kind() != Kind::Float || !std::isfinite(number.as<double>())) return std::nullopt;
  return number.as<double>();
}

/// It may have passed through a float, and `deltalake` may have cut it to 64 bits.
Value decimal_bound(const Value& number, Type type, bool is_upper) {
  constexpr double kExact = 1e14;
  const std::optional<double> near = as_float(number);
  const double scaled = near.value_or(0) * std::pow(10.0, type.scale);
  if (!near || std::abs(*near) >= 0x1p62 || std::abs(scaled) >= 1e37) return {};
  const double slack = std::abs(scaled) < kExact ? 0 : std::abs(scaled) / kExact;
  return Value(
      Decimal(static_cast<Int128>(std::round(scaled + (is_upper ? slack : -slack))), type.scale));
}

/// Above all texts that a writer could have cut to this one, and then marked or raised at its end.
Value text_above(std::string text) {
  constexpr std::size_t kUsualCut = 32;
  constexpr std::size_t kMostBytesInLetter = 4;
  if (text.size() >= kUsualCut) text.resize(text.size() - kMostBytesInLetter);
  return Value(text + '\xFF');
}

/// Null if it is not known.
Value read_bound(const Value& written, Type type, bool is_upper) {
  if (type.kind == Kind::Int) return written.kind() == Kind::Int ? written : Value();
  if (type.kind == Kind::Decimal) return decimal_bound(written, type, is_upper);
  if (const auto number = type.kind == Kind::Float ? as_float(written) : std::nullopt)
    return Value(type.bits > 0 ? nearest_of_width(*number, type.bits) : *number);
  if (written.kind() != Kind::String) return {};
  const std::string& text = written.as<std::string>();
  if (type.kind == Kind::String) return is_upper ? text_above(text) : written;
  if (type.kind == Kind::Date) return parse_scalar(Kind::Date, text).value_or(Value());
  const auto time = type.kind == Kind::DateTime ? parse_date_time(text) : std::nullopt;
  if (!time) return {};
  const std::int64_t cut_off = time->nanos == 0 ? kNanosPerSecond : kNanosPerMilli;
  return Value(later_by({time->seconds, time->nanos, type.zone}, is_upper ? cut_off - 1 : 0));
}

}  // namespace

std::string statistics_text(const Snapshot& table, const FileStatistics& file,
                            std::span<const Name> also) {
  constexpr std::int64_t kUsualColumns = 32;
  const std::int64_t most_columns =
      parse_int(table.setting("delta.dataSkippingNumIndexedCols")).value_or(kUsualColumns);
  Value::Map lower;
  Value::Map upper;
  Value::Map counts;
  bool lacks_bounds = false;
  for (const auto& [column, nulls, least, most] : file.columns) {
    const bool has_room = most_columns < 0 || std::ssize(counts) < most_columns;
    if (!nulls || (!has_room && !std::ranges::contains(also, column.name, &Name::text))) continue;
    counts.emplace_back(column.name, number(*nulls));
    Value low = written_bound(least, false);
    Value high = written_bound(most, true);
    if (low.is_null() || high.is_null()) {
      lacks_bounds |= *nulls < file.rows && column.type.kind != Kind::Binary;
      continue;
    }
    lower.emplace_back(column.name, std::move(low));
    upper.emplace_back(column.name, std::move(high));
  }
  // If only some columns have bounds, as beside a NaN, `deltalake` finds no match in the others.
  if (lacks_bounds)
    return to_json(
        object({{"numRecords", number(file.rows)}, {"nullCount", object(std::move(counts))}}));
  return to_json(object({{"numRecords", number(file.rows)},
                         {"minValues", object(std::move(lower))},
                         {"maxValues", object(std::move(upper))},
                         {"nullCount", object(std::move(counts))}}));
}

FileRanges::FileRanges(const Snapshot& table, const DataFile& file)
    : table_(table),
      file_(file),
      statistics_(parse_object(text_in(file.action, "stats")).value_or(Value())) {}

std::optional<std::int64_t> FileRanges::rows() const {
  return number_in(statistics_, "numRecords");
}

ColumnRange FileRanges::of(const TableColumn& column) const {
  if (std::ranges::contains(table_.schema.partition_columns, column.name)) {
    const Value value = table_.partition_value(file_, column);
    return {value.is_null(), !value.is_null(), value, value};
  }
  if (is_boxed(column.type.kind)) return {};
  const auto nulls = number_in(member(statistics_, "nullCount"), column.name);
  ColumnRange range{.may_have_nulls = nulls != 0, .may_have_values = !nulls || nulls != rows()};
  Value least =
      read_bound(member(member(statistics_, "minValues"), column.name), column.type, false);
  Value most = read_bound(member(member(statistics_, "maxValues"), column.name), column.type, true);
  if (least.is_null() || most.is_null() || std::is_gt(compare(least, most))) return range;
  range.least = std::move(least);
  range.most = std::move(most);
  return range;
}

}  // namespace headrace::delta
