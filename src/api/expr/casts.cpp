// Casts. A type is a word of the dialect, or one with a size: `int8` to `uint64`,
// `decimal(PRECISION, SCALE)` or `date_time(UNIT)`.
#include <charconv>
#include <limits>

#include "api/expr/lowering.h"

namespace headrace::api {
namespace {

struct IntType {
  std::string_view name;
  std::int64_t least;
  std::int64_t most;
};

template <class T>
constexpr IntType int_type(std::string_view name) {
  return {name, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

constexpr IntType kIntTypes[] = {int_type<std::int8_t>("int8"),
                                 int_type<std::int16_t>("int16"),
                                 int_type<std::int32_t>("int32"),
                                 int_type<std::uint8_t>("uint8"),
                                 int_type<std::uint16_t>("uint16"),
                                 int_type<std::uint32_t>("uint32"),
                                 {"uint64", 0, std::numeric_limits<std::int64_t>::max()}};

[[noreturn]] void raise_unknown_type(const std::string& name) {
  const std::vector<std::string> names = {"string", "int",  "float",    "decimal",
                                          "bool",   "date", "date_time"};
  Diagnostic::error("E200", formatted("cannot cast to `{}`", printable(name)))
      .suggest(name, names)
      .raise();
}

/// What stands between the parentheses of `word(...)`.
std::optional<std::string_view> size_in(std::string_view name, std::string_view word) {
  if (!name.starts_with(formatted("{}(", word)) || !name.ends_with(')')) return std::nullopt;
  return name.substr(word.size() + 1, name.size() - word.size() - 2);
}

Lowered as_string(Lowering& to, const Lowered& value) {
  if (value.is(Kind::Float)) return to.method(value, "to_float_string");
  if (value.is(Kind::DateTime)) {
    return to.method(value, "format_date", {to.literal("%Y-%m-%d %H:%M:%S%.6f")});
  }
  return to.method(value, "to_string");
}

/// Calls `to_NAME`, or unless `strict` `try_NAME`.
Lowered convert(Lowering& to, const Lowered& value, std::string_view name, bool strict,
                const std::vector<Lowered>& arguments = {}) {
  // This raises for a type of which no value converts, where the other form would give nulls.
  Lowered result = to.method(value, formatted("to_{}", name), arguments);
  return strict ? result : to.method(value, formatted("try_{}", name), arguments);
}

/// CXL's conversion reads only finite numbers.
Lowered float_of_text(Lowering& to, const Lowered& text, bool strict) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::pair<std::string_view, double> kWords[] = {
      {"(?i)-inf(inity)?", -kInfinity},
      {"(?i)[+]?inf(inity)?", kInfinity},
      {"(?i)[+-]?nan", std::numeric_limits<double>::quiet_NaN()}};
  Lowered rest = strict ? to.method(text, "to_float") : to.literal({});
  for (const auto& [pattern, value] : kWords) {
    rest = to.choice(to.method(text, "matches", {to.literal(pattern)}), to.literal(value), rest);
  }
  return to.infix(to.method(text, "try_float"), cxl::Op::Coalesce, rest);
}

Lowered as_kind(Lowering& to, const Lowered& value, Kind kind, bool strict) {
  if (value.is(kind)) return value;
  if (kind == Kind::String) return as_string(to, value);
  if (kind == Kind::Bool && is_numeric(value.type.kind)) {
    return inequality(to, std::array{value, to.literal(0)});
  }
  if (kind == Kind::Float && value.is(Kind::String)) return float_of_text(to, value, strict);
  Lowered from = is_numeric(kind) ? as_number(to, value) : value;
  if (from.is(kind)) return from;
  if (kind == Kind::Int && from.is(Kind::Decimal)) from = to.method(from, "round");
  Lowered result = convert(to, from, kind == Kind::DateTime ? "datetime" : kind_name(kind), strict);
  result.is_finite = is_numeric(from.type.kind);
  return result;
}

Lowered as_fixed(Lowering& to, const Lowered& value, const std::string& name, std::string_view size,
                 bool strict) {
  std::vector<Lowered> counts;
  for (std::size_t at = 0; at < size.size(); at = size.find_first_not_of(", ", at)) {
    int count = 0;
    const auto [end, fault] = std::from_chars(size.begin() + at, size.end(), count);
    if (fault != std::errc()) raise_unknown_type(name);
    counts.push_back(to.literal(count));
    at = end - size.begin();
  }
  if (counts.size() != 2) raise_unknown_type(name);
  const Lowered number = value.is(Kind::Float) ? value : as_kind(to, value, Kind::Decimal, strict);
  return convert(to, number, "fixed", strict, counts);
}

Lowered as_time(Lowering& to, const Lowered& value, const std::string& name, std::string_view unit,
                bool strict) {
  constexpr std::pair<std::string_view, std::string_view> kUnits[] = {
      {"s", "second"}, {"ms", "millisecond"}, {"us", "microsecond"}};
  if (unit.contains(',')) {
    Diagnostic::error("E620", formatted("cannot cast to `{}`: a time has no zone", printable(name)))
        .help("for what the clocks there show, write CXL such as `t.to_zone(\"Europe/Paris\")`")
        .raise();
  }
  Lowered time = as_kind(to, value, Kind::DateTime, strict);
  for (const auto& [sign, word] : kUnits) {
    if (sign != unit) continue;
    return value.is(Kind::Date) ? time : to.method(time, "truncate", {to.literal(word)});
  }
  if (unit != "ns") raise_unknown_type(name);
  return time;
}

}  // namespace

Lowered cast(Lowering& to, Arguments x) {
  const std::string& name = setting<std::string>(x[1]);
  const bool strict = setting<bool>(x[2]);
  if (const auto* sized = std::ranges::find(kIntTypes, name, &IntType::name);
      sized != std::end(kIntTypes)) {
    return convert(to, as_kind(to, x[0], Kind::Int, strict), "range", strict,
                   {to.literal(sized->least), to.literal(sized->most)});
  }
  if (const auto size = size_in(name, "decimal")) return as_fixed(to, x[0], name, *size, strict);
  if (const auto unit = size_in(name, "date_time")) return as_time(to, x[0], name, *unit, strict);
  if (name == "float16" || name == "float32") {
    Diagnostic::error("E620", formatted("cannot cast to `{}`: every float has 64 bits", name))
        .help("cast to `Float64`")
        .raise();
  }
  const std::optional<Kind> kind = kind_named(name);
  if (!kind || is_boxed(*kind) || kind == Kind::Null) raise_unknown_type(name);
  return as_kind(to, x[0], *kind, strict);
}

}  // namespace headrace::api
