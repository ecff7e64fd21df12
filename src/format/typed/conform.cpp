#include "format/typed/conform.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/fit.h"
#include "column/nested.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/widening.h"
#include "column/zone.h"
#include "format/column_parser.h"
#include "format/encoding.h"

namespace headrace {
namespace {

/// What `fitted` converts, at any depth.
bool widens(Type from, Type to) {
  if (from.kind == Kind::Null || to.kind == Kind::Any) return true;
  if (from.kind == to.kind && to.has_members()) {
    const std::span<const Member> members = to.members();
    return std::ranges::all_of(from.members(), [&](const Member& part) {
      if (from.is_struct != to.is_struct)
        return to.is_struct || widens(part.type, members.back().type);
      const auto same = std::ranges::find(members, part.name, &Member::name);
      return same != members.end() && widens(part.type, same->type);
    });
  }
  switch (from.kind) {
    case Kind::Int: return is_numeric(to.kind);
    case Kind::Decimal: return to.kind == from.kind || (from.is_unsigned && to.kind == Kind::Int);
    case Kind::Date: return to.kind == from.kind || to.kind == Kind::DateTime;
    case Kind::Time:
    case Kind::Duration:
    case Kind::Uuid: return to.kind == from.kind || to.kind == Kind::String;
    default: return to.kind == from.kind;
  }
}

/// Cells as a ColumnParser takes them.
Column as_cells(const Column& values) {
  Column cells = Column::allocate(Kind::String, values.size());
  const std::span<Text> out = cells.mutable_values<Text>();
  cells.keep_alive(values);
  cells.add_nulls_of(values);
  visit_kind(values.kind(), [&]<class T>(std::type_identity<T>) {
    const bool has_own_text = shares_layout(values.kind());
    for (std::size_t row = 0; row < out.size(); ++row) {
      if (values.is_null(row)) {
        out[row] = kEmptyText;
      } else if (has_own_text) {
        out[row] = cells.arena().copy(to_text(values.value(row)));
      } else if constexpr (std::is_same_v<T, Text>) {
        out[row] = values.values<Text>()[row];
      } else if constexpr (!std::is_same_v<T, Value>) {
        char printed[kMaxScalarBytes + kPadding];
        out[row] = cells.arena().copy({printed, print(printed, values.values<T>()[row])});
      }
    }
  });
  return cells;
}

Column boxed(const Column& values, Type type) {
  Column result = Column::allocate(Kind::Any, values.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    result.set(row, shown_value(values, row, type));
  return result;
}

/// Whether the planner's knowledge of the files shows that the values are of `type` as they are.
/// All values of one file have one scale and one zone.
bool is_known_to_fit(const Column& values, const ColumnSpec& spec, Type type) {
  if (!spec.stored || spec.stored->kind != type.kind) return false;
  if (wider_type(*spec.stored, type.or_null()) != type.or_null()) return false;
  if (type.has_members()) return values.is_nested() && values.nested_type() == type.or_null();
  std::size_t row = 0;
  while (row < values.size() && values.is_null(row)) ++row;
  if (row == values.size()) return true;
  if (type.kind == Kind::Decimal) return values.values<Decimal>()[row].scale() == type.scale;
  return type.kind != Kind::DateTime || values.values<DateTime>()[row].zone == type.zone;
}

bool has_declared_digits(const Column& values, const ColumnSpec& spec) {
  const std::int8_t scale = spec.type.scale;
  const Int128 limit = decimal::power_of_ten(spec.precision.value_or(Decimal::kMaxDigits));
  return std::ranges::all_of(values.values<Decimal>(), [&](Decimal value) {
    return (scale == Type::kUnknownScale || value.scale() == scale) &&
           value.coefficient() < limit && value.coefficient() > -limit;
  });
}

Column with_declared_digits(const Column& values, const ColumnParser& parser,
                            RowFailures& failures) {
  Column result = convert_each<Decimal, Decimal>(values, Kind::Decimal, std::identity());
  for (Row row = 0; row < values.size(); ++row) {
    if (values.is_null(row)) continue;
    Decimal& value = result.mutable_values<Decimal>()[row];
    if (const auto fit = parser.fit(value)) {
      value = *fit;
    } else {
      failures.add(parser.failure(row, fit.error(), to_text(Value(value))));
      result.set_null(row);
    }
  }
  return result;
}

/// Fails each int, or `uint64`, that no float equals.
template <class T>
Column as_floats(const Column& values, const ColumnParser& parser, RowFailures& failures) {
  const auto whole = [](T value) {
    if constexpr (std::is_same_v<T, Decimal>) {
      return static_cast<std::uint64_t>(value.coefficient());
    } else {
      return value;
    }
  };
  Column result = convert_each<T, double>(
      values, Kind::Float, [&](T value) { return static_cast<double>(whole(value)); });
  const std::span<const T> numbers = values.values<T>();
  for (Row row = 0; row < numbers.size(); ++row) {
    const auto number = whole(numbers[row]);
    const bool is_exact = std::in_range<std::int64_t>(number)
                              ? is_exact_float(static_cast<std::int64_t>(number))
                              : static_cast<Int128>(result.values<double>()[row]) == number;
    if (is_exact || values.is_null(row)) continue;
    failures.add(parser.failure(
        row, formatted("cannot read {} as float: it would have to be rounded", number),
        std::to_string(number)));
    result.set_null(row);
  }
  return result;
}

/// The same bytes as strings or UUIDs.
Column bytes_as(Kind kind, const Column& values, const ColumnParser& parser,
                RowFailures& failures) {
  Column result = convert_each<Text, Text>(values, kind, std::identity());
  result.keep_alive(values);
  for (Row row = 0; row < values.size(); ++row) {
    const Text bytes = values.values<Text>()[row];
    if (values.is_null(row)) continue;
    if (kind == Kind::String ? is_utf8(bytes) : bytes.size() == kUuidBytes) continue;
    failures.add(parser.failure(row,
                                kind == Kind::String ? "it is not UTF-8" : "it has not 16 bytes",
                                with_bad_bytes_escaped(bytes)));
    result.set_null(row);
  }
  return result;
}

/// Fails each `uint64` in the upper half.
Column as_ints(const Column& values, const ColumnParser& parser, RowFailures& failures) {
  Column result = convert_each<Decimal, std::int64_t>(values, Kind::Int, [](Decimal value) {
    return static_cast<std::int64_t>(value.coefficient());
  });
  for (Row row = 0; row < values.size(); ++row) {
    if (values.is_null(row) || values.values<Decimal>()[row].coefficient() <= INT64_MAX) continue;
    failures.add(parser.failure(row, "it is too large for an int", to_text(values.value(row))));
    result.set_null(row);
  }
  return result;
}

/// The conversions between kinds that need no text.
Column with_declared_kind(const Column& values, const ColumnSpec& spec, Type type,
                          const ColumnParser& parser, RowFailures& failures) {
  const Kind from = values.kind();
  const Kind to = type.kind;
  if (from == to) return values;
  if (from == Kind::Null) return nulls_of(type, values.size());
  if (to == Kind::Any) return boxed(values, spec.stored.value_or(Type()));
  if (from == Kind::Int && to == Kind::Float)
    return as_floats<std::int64_t>(values, parser, failures);
  if (from == Kind::Decimal && to == Kind::Float && spec.stored && spec.stored->is_unsigned)
    return as_floats<Decimal>(values, parser, failures);
  if (from == Kind::Int && to == Kind::Decimal) {
    return convert_each<std::int64_t, Decimal>(
        values, to, [](std::int64_t value) { return Decimal(value, 0); });
  }
  if (from == Kind::Decimal && to == Kind::Int) return as_ints(values, parser, failures);
  if (from == Kind::Date && to == Kind::DateTime)
    return convert_each<Date, DateTime>(values, to, midnight);
  return from == Kind::Binary ? bytes_as(to, values, parser, failures) : values;
}

/// A time on a clock is read on the clocks of the declared zone, as its text would be.
Column in_declared_zone(const Column& values, Zone zone) {
  return convert_each<DateTime, DateTime>(values, Kind::DateTime, [zone](DateTime time) {
    return time.zone == Zone::None ? in_zone(time, zone) : time;
  });
}

bool names_a_zone(Type type) {
  return type.zone > Zone::Utc || std::ranges::any_of(type.members(), names_a_zone, &Member::type);
}

bool holds_clock_times(Type type) {
  return type.kind == Kind::Date || (type.kind == Kind::DateTime && type.zone == Zone::None) ||
         std::ranges::any_of(type.members(), holds_clock_times, &Member::type);
}

/// The same for each time in a value, at any depth.
Value in_declared_zones(const Value& value, Type type) {
  if (type.kind == Kind::DateTime && value.kind() == Kind::Date)
    return Value(in_zone(midnight(value.as<Date>()), type.zone));
  if (value.kind() != type.kind || !names_a_zone(type)) return value;
  if (type.kind == Kind::DateTime) {
    const auto time = value.as<DateTime>();
    return time.zone == Zone::None ? Value(in_zone(time, type.zone)) : value;
  }
  if (type.kind == Kind::Array) {
    Value::Array items = value.array();
    for (Value& item : items) item = in_declared_zones(item, type.element());
    return Value(std::move(items));
  }
  Value::Map entries = value.map();
  for (auto& [key, item] : entries) {
    if (!type.is_struct && names_a_zone(type.members().front().type)) {
      // The text of a key with a zone shows its offset, which parsing drops.
      const std::optional<Value> time = parse_scalar(Kind::DateTime, key);
      if (time && to_text(*time) == key)
        key = to_text(in_declared_zones(*time, type.members().front().type));
    }
    item = in_declared_zones(item, type.entry(key));
  }
  return Value(std::move(entries));
}

Column parts_in_declared_zones(const Column& values, Type type) {
  if (values.is_nested() && !holds_clock_times(values.nested_type())) return values;
  Column result = Column::allocate(type.kind, values.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    result.set(row, in_declared_zones(values.value(row), type));
  return result;
}

/// The values have the type's kind.
Column with_declared_details(Column values, const ColumnSpec& spec, Type type,
                             const ColumnParser& parser, RowFailures& failures) {
  if (type.kind == Kind::Decimal && !has_declared_digits(values, spec))
    values = with_declared_digits(values, parser, failures);
  if (type.kind == Kind::DateTime && type.zone > Zone::Utc)
    values = in_declared_zone(values, type.zone);
  if (type.has_members() && names_a_zone(type)) values = parts_in_declared_zones(values, type);
  RowFailures misfits;
  values = fitted(values, type, misfits);
  for (RowFailure& misfit : misfits.all())
    failures.add(parser.failure(misfit.row, std::move(misfit.message), misfit.value));
  return values;
}

}  // namespace

bool can_conform(Type stored, const ColumnSpec& spec) {
  const Type type = spec.column_type();
  if (widens(stored, type)) return true;
  if (stored.kind == Kind::Binary) return type.kind == Kind::String || type.kind == Kind::Uuid;
  // Both go by way of text, which is parsed as in any other file.
  if (stored.kind == Kind::Decimal) return type.kind == Kind::Float;
  return stored.kind == Kind::String && !is_boxed(type.kind);
}

bool is_as_planned(const StoredColumn& column, const ColumnSpec& spec) {
  if (!column.lacking.empty() || !can_conform(column.type, spec)) return false;
  return !spec.stored || wider_type(spec.stored->or_null(), column.type) == spec.stored->or_null();
}

bool keeps_values(Type stored, const ColumnSpec& spec) {
  const Type type = spec.column_type();
  if (stored.kind != type.kind || spec.default_text) return false;
  if (type.kind == Kind::Decimal)
    return type.scale == Type::kUnknownScale || type.scale >= stored.scale;
  return type.kind != Kind::DateTime || stored.zone != Zone::None || type.zone <= Zone::Utc;
}

bool needs_no_conforming(Type stored, const ColumnSpec& spec) {
  const Type type = spec.column_type().or_null();
  if (stored.kind != type.kind || spec.default_text || !spec.allowed.empty() || spec.required)
    return false;
  if (type.has_members()) return stored.or_null() == type;
  if (type.kind == Kind::Decimal &&
      (stored.scale != type.scale ||
       stored.precision > spec.precision.value_or(Decimal::kMaxDigits)))
    return false;
  return stored.zone == type.zone && wider_type(stored, type) == type;
}

Column conform(Column values, const ReadOptions& options, std::size_t column, RowFailures& failures,
               Conventions* conventions) {
  const ColumnSpec& spec = options.columns[column];
  const ColumnParser parser(options, column, nullptr, conventions);
  const Type type = spec.column_type();
  const bool had_kind = values.kind() == type.kind;
  values = with_declared_kind(values, spec, type, parser, failures);

  const bool has_rules =
      spec.default_text || !spec.allowed.empty() || (spec.required && type.kind == Kind::String);
  if (values.kind() != type.kind || (has_rules && !is_boxed(type.kind))) {
    return with_declared_details(parser.parse(as_cells(values), failures), spec, type, parser,
                                 failures);
  }
  if (!had_kind || !is_known_to_fit(values, spec, type))
    values = with_declared_details(std::move(values), spec, type, parser, failures);
  if (values.null_mask() == nullptr || (type.nullable && !spec.required)) return values;
  for (Row row = 0; row < values.size(); ++row) {
    if (!values.is_null(row)) continue;
    failures.add(parser.failure(
        row,
        spec.required ? "a value is required, and there is none"
                      : formatted("there is no value, and {} is not nullable", type_name(type)),
        {}));
  }
  return values;
}

}  // namespace headrace
