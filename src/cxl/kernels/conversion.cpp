#include "cxl/kernels/conversion.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/fit.h"
#include "column/narrow_floats.h"
#include "column/nested.h"
#include "column/print.h"
#include "cxl/kernels/nested.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

Column float_to_decimal(const Column& column, RowFailures& failures) {
  Row row = 0;
  return convert_each<double, Decimal>(column, Kind::Decimal, [&](double number) {
    const auto exact = decimal::from_float(number);
    if (!exact && !column.is_null(row)) {
      failures.add({.row = row,
                    .message = "the float does not fit a decimal",
                    .value = to_text(Value(number))});
    }
    ++row;
    return exact.value_or(Decimal(0, 0));
  });
}

Column int_to_float(const Column& ints, RowFailures& failures) {
  if (!all_fit_floats(ints)) {
    for (Row row = 0; row < ints.size(); ++row) {
      const std::int64_t number = ints.values<std::int64_t>()[row];
      if (!ints.is_null(row) && !is_exact_float(number))
        failures.add(changed_by_float(row, number));
    }
  }
  return nearest_floats(ints);
}

bool fits_int(Decimal whole) {
  return whole.coefficient() == static_cast<std::int64_t>(whole.coefficient());
}

Column uint64_to_int(const Column& column, RowFailures& failures) {
  Row row = 0;
  return convert_each<Decimal, std::int64_t>(column, Kind::Int, [&](Decimal number) {
    if (!fits_int(number) && !column.is_null(row)) [[unlikely]] {
      std::string digits = to_text(Value(number));
      failures.add({.row = row,
                    .message = formatted("the uint64 {} is too large for an int; compute with its "
                                         "`.to_decimal()` or `.to_float()`",
                                         digits),
                    .value = std::move(digits)});
    }
    ++row;
    return static_cast<std::int64_t>(number.coefficient());
  });
}

Column convert_boxed(const Column& column, Type from, Kind to, RowFailures& failures) {
  Column result = Column::allocate(to, column.size());
  for (Row row = 0; row < column.size(); ++row) {
    const Value value = shown_value(column, row, from);
    if (to == Kind::Any || value.kind() == to) {
      result.set(row, value);
      continue;
    }
    const auto fitted = converted(value, to);
    result.set(row, fitted.value_or(Value()));
    if (fitted) continue;
    if (value.kind() == Kind::Int && to == Kind::Float) {
      failures.add(changed_by_float(row, value.as<std::int64_t>()));
      continue;
    }
    failures.add({.row = row,
                  .message = formatted("expected {}, found {}", with_article(to),
                                       with_article(value.kind())),
                  .value = to_text(value)});
  }
  return result;
}

}  // namespace

bool is_convertible(Kind from, Kind to) {
  if (from == to || from == Kind::Null || from == Kind::Any || to == Kind::Any) return true;
  if (from == Kind::Date) return to == Kind::DateTime;
  return is_numeric(from) && (to == Kind::Float || to == Kind::Decimal);
}

bool conversion_can_fail(Type from, Type to) {
  if (to.has_members()) return changes_values(from, to);
  return from.kind == Kind::Any || (from.kind == Kind::Float && to.kind == Kind::Decimal) ||
         (from.kind == Kind::Int && to.kind == Kind::Float) ||
         (from.kind == Kind::Decimal && to.kind == Kind::Int);
}

bool all_fit_floats(const Column& ints) {
  constexpr int kExactBits = 53;
  std::uint64_t bits = 0;
  for (const std::int64_t number : ints.values<std::int64_t>()) {
    bits |= static_cast<std::uint64_t>(number) + (std::uint64_t{1} << kExactBits);
  }
  return bits >> (kExactBits + 1) == 0;
}

Column nearest_floats(const Column& ints) {
  return convert_each<std::int64_t, double>(
      ints, Kind::Float, [](std::int64_t number) { return static_cast<double>(number); });
}

RowFailure changed_by_float(Row row, std::int64_t number) {
  return {.row = row,
          .message = formatted("the int {} would change as a float; keep both values ints or "
                               "decimals, or accept the rounding with `.to_float()`",
                               number),
          .value = std::to_string(number)};
}

std::optional<Value> converted(const Value& value, Kind to) {
  const Kind from = value.kind();
  if (from == to || from == Kind::Null || to == Kind::Any) return value;
  if (!is_convertible(from, to)) return std::nullopt;
  if (from == Kind::Date) return Value(midnight(value.as<Date>()));
  if (from == Kind::Decimal) return Value(decimal::to_float(value.as<Decimal>()));
  if (from == Kind::Int) {
    const auto number = value.as<std::int64_t>();
    if (to == Kind::Decimal) return Value(Decimal(number, 0));
    return is_exact_float(number) ? std::optional(Value(static_cast<double>(number)))
                                  : std::nullopt;
  }
  const auto exact = decimal::from_float(value.as<double>());
  return exact ? std::optional(Value(*exact)) : std::nullopt;
}

Column converted(const Column& column, Type from_type, Type to_type, RowFailures& failures) {
  const Kind from = column.kind();
  const Kind to = to_type.kind;
  if (from == Kind::Null) return nulls_of(to_type, column.size());
  if (to_type.has_members()) return reshaped(column, to_type, failures);
  if (is_boxed(from) || is_boxed(to)) return convert_boxed(column, from_type, to, failures);
  if (from == Kind::DateTime) {
    return convert_each<DateTime, DateTime>(
        column, to, [zone = to_type.zone](DateTime time) { return to_zone(time, zone); });
  }
  if (to == Kind::Int) return uint64_to_int(column, failures);
  if (from == Kind::Date) return convert_each<Date, DateTime>(column, to, midnight);
  if (from == Kind::Decimal) return convert_each<Decimal, double>(column, to, decimal::to_float);
  if (from == Kind::Float)
    return float_to_decimal(shortest_floats(column, from_type.bits), failures);
  if (to == Kind::Float) return int_to_float(column, failures);
  return convert_each<std::int64_t, Decimal>(
      column, to, [](std::int64_t number) { return Decimal(number, 0); });
}

Column shortest_floats(const Column& floats, int bits) {
  if (bits == 0 || floats.kind() != Kind::Float) return floats;
  return convert_each<double, double>(
      floats, Kind::Float, [bits](double number) { return shortest_of_width(number, bits); });
}

bool unify_values(Value& a, bool a_is_written, Value& b, bool b_is_written) {
  if (a.kind() == Kind::DateTime && b.kind() == Kind::DateTime) {
    auto first = a.as<DateTime>();
    auto second = b.as<DateTime>();
    share_zone(first, second);
    a = Value(first);
    b = Value(second);
  }
  if (a.kind() == b.kind()) return true;
  // Every conversion goes to a later kind.
  if (a.kind() > b.kind()) return unify_values(b, b_is_written, a, a_is_written);
  if (a.kind() == Kind::Float && !a_is_written) return false;
  const bool rounds = a.kind() == Kind::Int && b.kind() == Kind::Float;
  auto widened = rounds ? Value(static_cast<double>(a.as<std::int64_t>())) : converted(a, b.kind());
  if (widened) a = std::move(*widened);
  return widened && unify_values(a, a_is_written, b, b_is_written);
}

std::string with_article(Kind kind) {
  if (kind == Kind::Null) return "null";
  if (kind == Kind::Any) return "of type any";
  return formatted("{} {}", kind == Kind::Int || kind == Kind::Array ? "an" : "a", kind_name(kind));
}

}  // namespace headrace::cxl
