#include "plan/declared_value.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/fit.h"
#include "column/parse.h"
#include "column/print.h"
#include "cxl/functions/dates.h"
#include "cxl/kernels/conversion.h"
#include "format/column_parser.h"
#include "format/narrowing.h"

namespace headrace {
namespace {

using Outcome = std::expected<Value, std::string>;

bool converts(Kind from, Kind to) {
  if (from == to || from == Kind::Null || from == Kind::Any || to == Kind::Any) return true;
  if (is_boxed(to) || to == Kind::Null) return false;
  return from == Kind::String || to == Kind::String || (is_numeric(from) && is_numeric(to)) ||
         (from == Kind::Date && to == Kind::DateTime);
}

/// A whole number must equal the float. A fraction must be the one that the float is printed as.
bool is_rounded(const std::string& text, const Value& number) {
  const std::optional<Decimal> exact = parse_decimal(text);
  if (!exact) return false;
  if (const auto whole = parse_scalar(Kind::Int, to_text(Value(decimal::normalised(*exact))))) {
    return !is_exact_float(whole->as<std::int64_t>());
  }
  const std::optional<Decimal> printed = parse_decimal(to_text(number));
  return !printed || std::is_neq(*printed <=> *exact);
}

std::optional<Value> converted(const Value& value, Type type) {
  const Kind kind = type.kind;
  const Kind from = value.kind();
  if (from == kind || kind == Kind::Any) return value;
  if (!converts(from, kind)) return std::nullopt;
  if (from == Kind::Date && kind == Kind::DateTime) return Value(midnight(value.as<Date>()));
  const std::string text = to_text(value);
  if (!is_numeric(from) || kind != Kind::Int) {
    std::optional<Value> parsed = parse_scalar(kind, text);
    return parsed && kind == Kind::Float && type.bits == 0 && is_rounded(text, *parsed)
               ? std::nullopt
               : parsed;
  }
  return parse_decimal(text)
      .and_then([](Decimal exact) { return decimal::with_scale(exact, 0); })
      .and_then([](Decimal whole) { return parse_scalar(Kind::Int, to_text(Value(whole))); });
}

bool is_allowed(const Value& value, const ColumnSpec& column) {
  return column.allowed.empty() || std::ranges::contains(column.allowed, to_text(value)) ||
         equals_a_choice(value, column);
}

/// With its floats and decimals rounded as the type says, at any depth.
Value with_rounded_parts(const Value& value, Type type) {
  if (value.kind() != type.kind) return value;
  if (type.kind == Kind::Decimal && type.scale != Type::kUnknownScale && !type.is_unsigned)
    return Value(decimal::round(value.as<Decimal>(), type.scale));
  if (type.kind == Kind::Float) return narrowed(value, {}, {.type = type}).value_or(value);
  if (!type.has_members()) return value;
  if (type.kind == Kind::Array) {
    Value::Array items = value.array();
    for (Value& item : items) item = with_rounded_parts(item, type.element());
    return Value(std::move(items));
  }
  Value::Map entries = value.map();
  for (auto& [key, item] : entries) item = with_rounded_parts(item, type.entry(key));
  return Value(std::move(entries));
}

Outcome as_nested(const Value& value, Type type) {
  RowFailures misfits;
  const Column one =
      fitted(Column::constant(Kind::Any, with_rounded_parts(value, type), 1), type, misfits);
  if (misfits.empty()) return one.value(0);
  return std::unexpected(misfits.all().front().message);
}

Outcome within_digits(Decimal value, const ColumnSpec& column) {
  const int scale = column.type.scale == Type::kUnknownScale ? value.scale() : column.type.scale;
  value = decimal::round(value, scale);
  if (!column.precision || decimal::with_digits(value, *column.precision, scale))
    return Value(value);
  return std::unexpected(
      formatted("it has more digits than the precision of {}", *column.precision));
}

/// For a value that is no list of `multiple` ones.
Outcome single(const Value& value, const ColumnSpec& column) {
  if (value.is_null()) return value;
  const Kind kind = column.type.kind;
  const std::optional<Value> typed = converted(value, column.type);
  const auto cannot = [&](std::string_view cause) {
    return std::unexpected(
        formatted("it cannot be written as {}{}", printable(short_name(column.type)), cause));
  };
  if (!typed) return cannot("");
  Outcome written = *typed;
  if (column.type.has_members()) {
    written = as_nested(*typed, column.type);
  } else if (is_narrow(column.type)) {
    // Text without an offset is local to the zone, as in a Source.
    const std::string text = value.kind() == Kind::String ? value.as<std::string>() : "";
    const std::optional<Value> narrow = narrowed(*typed, text, {.type = column.type});
    if (!narrow) return cannot(": " + range_of(column.type));
    written = *narrow;
  } else if (kind == Kind::Decimal) {
    written = within_digits(typed->as<Decimal>(), column);
  }
  if (!written) return written;
  if (!is_allowed(*written, column)) {
    return std::unexpected(formatted("it is not one of {}", printable(join(column.allowed))));
  }
  if (column.date_formats.empty()) return written;
  std::string text;
  const DateTime time =
      kind == Kind::Date ? midnight(written->as<Date>()) : written->as<DateTime>();
  return cxl::write_time(time, column.date_formats.front(), text).transform([&] {
    return Value(text);
  });
}

/// As in a Source, the default of a date may be spelt by its `format`, and a nested one is JSON.
Value default_of(const std::string& text, const ColumnSpec& column) {
  for (const DatePattern& format : column.date_formats) {
    if (const auto value = format.parse(column.type.kind, text))
      return narrowed(*value, text, column).value_or(*value);
  }
  if (column.type.has_members()) {
    const ReadOptions options{.columns = {{.type = column.type}}};
    if (const Outcome value = ColumnParser(options, 0).parse_value(text)) return *value;
  }
  return Value(text);
}

Outcome present(const Value& value, const ColumnSpec& column) {
  if (!column.multiple) return single(value, column);
  Value::Array items;
  for (const Value& item :
       value.kind() == Kind::Array ? std::span(value.array()) : std::span(&value, 1)) {
    Outcome written = single(item, column);
    if (!written) return written;
    items.push_back(*std::move(written));
  }
  return Value(std::move(items));
}

}  // namespace

bool can_write_as(Kind from, const ColumnSpec& column) {
  return converts(from, column.column_type().kind);
}

Kind written_kind(const ColumnSpec& column) {
  return column.date_formats.empty() || column.multiple ? column.column_type().kind : Kind::String;
}

Outcome as_declared(const Value& value, const ColumnSpec& column) {
  const bool is_empty = value.kind() == Kind::String && value.as<std::string>().empty();
  if (!is_empty && !value.is_null()) return present(value, column);
  if (column.default_text) return present(default_of(*column.default_text, column), column);
  if (column.required) return std::unexpected("a value is required, and there is none");
  const Kind kind = column.column_type().kind;
  return is_empty && (kind == Kind::String || kind == Kind::Any) ? single(value, column) : Value();
}

}  // namespace headrace
