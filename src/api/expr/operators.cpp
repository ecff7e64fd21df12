// Arithmetic, comparisons, nulls and casts.

#include <array>
#include <charconv>
#include <limits>

#include "api/expr/lowering.h"
#include "column/widening.h"

namespace headrace::api {
namespace {

using cxl::Op;
using Pair = std::array<Lowered, 2>;

Lowered as_float(Lowering& to, const Lowered& number) {
  Lowered converted = to.method(number, "to_float");
  converted.is_finite = !number.may_be_nan();
  return converted;
}

/// Beside a float, a decimal becomes one. But the digits of a literal are exact, and stay so.
Pair aligned(Lowering& to, Arguments operands) {
  Pair pair = {operands[0], operands[1]};
  for (std::size_t i = 0; i < 2; ++i) {
    const Lowered& other = operands[1 - i];
    if (pair[i].is_decimal() && other.is(Kind::Float) && !(other.literal && other.is_finite))
      pair[i] = as_float(to, pair[i]);
  }
  return pair;
}

Pair numbers(Lowering& to, Arguments operands) {
  return aligned(to, Pair{as_number(to, operands[0]), as_number(to, operands[1])});
}

/// A date stands for its midnight. One that is moved stays a date: that on which the time falls.
template <Op kOp>
Lowered arithmetic(Lowering& to, Arguments operands) {
  Pair pair = numbers(to, operands);
  const unsigned kinds = bit(pair[0].type.kind) | bit(pair[1].type.kind);
  const bool moves_date = kinds == (bit(Kind::Date) | bit(Kind::Duration));
  const bool is_between_days =
      kOp == Op::Subtract && (kinds & ~bit(Kind::DateTime)) == bit(Kind::Date);
  for (Lowered& operand : pair) {
    if (operand.is(Kind::Date) && (moves_date || is_between_days))
      operand = to.method(operand, "to_datetime");
  }
  const Lowered result = to.infix(pair[0], kOp, pair[1]);
  return moves_date ? to.method(result, "to_date") : result;
}

Lowered divide(Lowering& to, Arguments operands) {
  const auto [a, b] = numbers(to, operands);
  const bool is_safe =
      b.literal && b.is_finite && *b.literal != Value(0) && *b.literal != Value(0.0);
  if (a.is_decimal() || b.is_decimal() || a.is(Kind::Duration) || (a.is(Kind::Float) && is_safe)) {
    return to.infix(a, Op::Divide, b);
  }
  return to.method(a, "divide", {b});
}

template <MethodName kName>
Lowered of_numbers(Lowering& to, Arguments operands) {
  const auto [a, b] = numbers(to, operands);
  return to.method(a, kName.text, {b});
}

Lowered negate(Lowering& to, Arguments x) {
  Lowered result = to.prefix(Op::Negate, x[0]);
  result.is_finite = x[0].is_finite;
  return result;
}

Lowered not_decimal(Lowering& to, const Lowered& number) {
  return number.is_decimal() ? as_float(to, number) : number;
}

Lowered round(Lowering& to, Arguments x) {
  return x[0].is(Kind::Float) ? to.method(x[0], "round_even", {x[1]})
                              : to.method(x[0], "round_to", {x[1]});
}

/// In its own type. Zero and NaN stay as they are.
Lowered sign(Lowering& to, Arguments x) {
  Lowered whole = to.method(x[0], "sign");
  if (x[0].is_decimal()) return to.method(whole, "to_decimal");
  if (!x[0].is(Kind::Float)) return whole;
  return to.choice(to.infix(whole, Op::Equal, to.literal(0)), x[0], to.method(whole, "to_float"));
}

/// A float stays one, so that infinity and NaN pass.
Lowered floor(Lowering& to, Arguments x) {
  return x[0].is(Kind::Float) ? to.method(x[0], "floor_divide", {to.literal(1)})
                              : to.method(x[0], "floor");
}

Lowered ceil(Lowering& to, Arguments x) {
  if (!x[0].is(Kind::Float)) return to.method(x[0], "ceil");
  return negate(to, std::array{to.method(x[0], "floor_divide", {to.literal(-1)})});
}

/// A bound takes the type of the value. One that is null or NaN is open, and NaN stays NaN.
Lowered clip(Lowering& to, Arguments x) {
  Lowered result = x[0];
  // Where the bounds cross, a value below the lower one becomes that.
  for (const auto& [given, op] : {std::pair{&x[2], Op::Greater}, std::pair{&x[1], Op::Less}}) {
    if (given->is_null_literal()) continue;
    const bool is_cut = (x[0].is(Kind::Int) && is_numeric(given->type.kind)) ||
                        (x[0].is(Kind::Date) && given->is(Kind::DateTime));
    const Lowered bound =
        is_cut
            ? cast(to, std::array{*given, to.literal(kind_name(x[0].type.kind)), to.literal(true)})
            : aligned(to, Pair{x[0], *given})[1];
    result = to.choice(to.infix(x[0], op, bound), bound, result);
  }
  return result;
}

template <bool kEqual>
Lowered equality(Lowering& to, Arguments operands) {
  const auto [a, b] = aligned(to, operands);
  if (!a.may_be_null() && !b.may_be_null() && !(a.may_be_nan() && b.may_be_nan())) {
    return to.infix(a, kEqual ? Op::Equal : Op::NotEqual, b);
  }
  const Lowered equal = to.method(a, "equals", {b});
  return kEqual ? equal : to.prefix(Op::Not, equal);
}

Lowered is_null(Lowering& to, Arguments x) { return to.infix(x[0], Op::Equal, to.literal({})); }
Lowered is_not_null(Lowering& to, Arguments x) {
  return to.infix(x[0], Op::NotEqual, to.literal({}));
}

Lowered eq_missing(Lowering& to, Arguments operands) {
  const auto [a, b] = aligned(to, operands);
  Lowered plain = to.infix(a, Op::Equal, b);
  if (!a.may_be_nan() || !b.may_be_nan()) return plain;
  return to.infix(to.method(a, "equals", {b}), Op::Coalesce, plain);
}

/// In CXL every comparison with NaN is false. That is right if NaN would be the larger side of `<`
/// or `<=`, and for the other side the opposite test is negated.
template <Op kOp, Op kOpposite>
Lowered ordering(Lowering& to, Arguments operands) {
  const auto [a, b] = aligned(to, operands);
  const bool is_less = kOp == Op::Less || kOp == Op::LessOrEqual;
  const Lowered& smaller = is_less ? a : b;
  const Lowered& larger = is_less ? b : a;
  if (!larger.may_be_nan()) return to.infix(a, kOp, b);
  if (!smaller.may_be_nan()) return to.prefix(Op::Not, to.infix(a, kOpposite, b));
  return to.infix(to.method(a, "compare", {b}), kOp, to.literal(0));
}

Lowered fill_null(Lowering& to, Arguments operands) {
  const auto [a, b] = aligned(to, operands);
  Lowered result = to.infix(a, Op::Coalesce, b);
  result.is_finite = !a.may_be_nan() && !b.may_be_nan();
  return result;
}

Lowered when(Lowering& to, Arguments x) {
  const auto [then, otherwise] = aligned(to, x.subspan(1));
  return to.choice(x[0], then, otherwise);
}

Lowered fill_nan(Lowering& to, Arguments x) {
  return x[0].is(Kind::Float) ? to.choice(to.method(x[0], "is_nan"), x[1], x[0]) : x[0];
}

template <MethodName kName>
Lowered of_float(Lowering& to, Arguments x) {
  return to.method(not_decimal(to, x[0]), kName.text);
}

constexpr unsigned kOperands = kNumbers | bit(Kind::Bool);

constexpr Rule kOperatorRules[] = {
    {"add", 2, arithmetic<Op::Add>},
    {"subtract", 2, arithmetic<Op::Subtract>},
    {"multiply", 2, arithmetic<Op::Multiply>},
    {"divide", 2, divide, kOperands | bit(Kind::Duration)},
    {"floor_div", 2, of_numbers<"floor_divide">, kOperands},
    {"modulo", 2, of_numbers<"modulo">, kOperands},
    {"negate", 1, negate},
    {"pow", 2,
     [](Lowering& to, Arguments x) {
       // Polars takes the square root, which differs for minus zero and minus infinity.
       if (x[1].literal == Value(0.5)) return of_float<"sqrt">(to, x);
       return to.method(not_decimal(to, x[0]), "pow", {not_decimal(to, x[1])});
     },
     kNumbers},
    {"abs", 1, same<"abs">, kNumbers | bit(Kind::Duration)},
    {"round", 2, round, kNumbers},
    {"floor", 1, floor, kNumbers},
    {"ceil", 1, ceil, kNumbers},
    {"sqrt", 1, of_float<"sqrt">, kNumbers},
    {"exp", 1, of_float<"exp">, kNumbers},
    {"log", 1, of_float<"ln">, kNumbers},
    {"log10", 1, of_float<"log10">, kNumbers},
    {"cbrt", 1, of_float<"cbrt">, kNumbers},
    {"sin", 1, of_float<"sin">, kNumbers},
    {"cos", 1, of_float<"cos">, kNumbers},
    {"tan", 1, of_float<"tan">, kNumbers},
    {"arcsin", 1, of_float<"asin">, kNumbers},
    {"arccos", 1, of_float<"acos">, kNumbers},
    {"arctan", 1, of_float<"atan">, kNumbers},
    {"arctan2", 2,
     [](Lowering& to, Arguments x) {
       return to.method(not_decimal(to, x[0]), "atan2", {not_decimal(to, x[1])});
     },
     kNumbers},
    {"round_half_up", 2, same<"round_half_up">, kNumbers},
    {"pad_scale", 2, same<"pad_scale">, bit(Kind::Int) | bit(Kind::Decimal)},
    {"sign", 1, sign, kNumbers},
    {"is_finite", 1, of_float<"is_finite">, kNumbers},
    {"is_infinite", 1, of_float<"is_infinite">, kNumbers},
    {"null_as_zero", 1,
     [](Lowering& to, Arguments x) {
       return to.infix(as_number(to, x[0]), Op::Coalesce, to.literal(0));
     },
     kOperands},
    {"is_nan", 1, of_float<"is_nan">, kNumbers},
    {"clip", 3, clip,
     kNumbers | bit(Kind::Date) | bit(Kind::DateTime) | bit(Kind::Time) | bit(Kind::Duration)},
    {"eq", 2, equality<true>},
    {"ne", 2, equality<false>},
    {"eq_missing", 2, eq_missing},
    {"lt", 2, ordering<Op::Less, Op::GreaterOrEqual>},
    {"le", 2, ordering<Op::LessOrEqual, Op::Greater>},
    {"gt", 2, ordering<Op::Greater, Op::LessOrEqual>},
    {"ge", 2, ordering<Op::GreaterOrEqual, Op::Less>},
    {"and", 2, [](Lowering& to, Arguments x) { return to.infix(x[0], Op::And, x[1]); }},
    {"or", 2, [](Lowering& to, Arguments x) { return to.infix(x[0], Op::Or, x[1]); }},
    {"xor", 2, equality<false>, bit(Kind::Bool)},
    {"not", 1, [](Lowering& to, Arguments x) { return to.prefix(Op::Not, x[0]); }},
    {"is_null", 1, is_null},
    {"is_not_null", 1, is_not_null},
    {"is_in", 2, same<"is_in">},
    {"fill_null", 2, fill_null},
    {"fill_nan", 2, fill_nan, kNumbers},
    {"when", 3, when},
    {"cast", 3, cast},
};

// Casts. A type is a word of the dialect, or one with a size: `int8` to `uint64`,
// `decimal(PRECISION, SCALE)`, `float16`, `float32`, `date_time(UNIT)` or
// `date_time(UNIT, ZONE)`.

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
  const std::vector<std::string> names = {"string",   "int",  "float",     "decimal",
                                          "bool",     "date", "date_time", "time",
                                          "duration", "uuid", "binary"};
  Diagnostic::error("E200", formatted("cannot cast to `{}`", printable(name)))
      .suggest(name, names)
      .raise();
}

/// What stands between the parentheses of `word(...)`.
std::optional<std::string_view> size_in(std::string_view name, std::string_view word) {
  if (!name.starts_with(formatted("{}(", word)) || !name.ends_with(')')) return std::nullopt;
  return name.substr(word.size() + 1, name.size() - word.size() - 2);
}

Lowered as_string(Lowering& to, const Lowered& value, bool strict) {
  if (value.is(Kind::Binary)) return to.method(value, strict ? "decode" : "try_decode");
  if (value.is(Kind::Float)) return to.method(value, "to_float_string");
  if (value.is(Kind::DateTime)) {
    const char* const offset = value.type.zone == Zone::None ? "" : "%:z";
    return to.method(value, "format_date",
                     {to.literal(formatted("%Y-%m-%d %H:%M:%S%.6f{}", offset))});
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
  if (value.is(kind) && !cxl::is_uint64(value.type)) return value;
  if (kind == Kind::String) return as_string(to, value, strict);
  if (kind == Kind::Binary && value.is(Kind::String)) return to.method(value, "encode");
  if (kind == Kind::Duration && is_numeric(value.type.kind)) {
    Diagnostic::error("E620", "cannot cast a number to a duration, as its unit is not known")
        .help("for a number of seconds, write CXL such as `n.to_duration()`")
        .raise();
  }
  if (kind == Kind::Bool && is_numeric(value.type.kind)) {
    return inequality(to, std::array{value, to.literal(0)});
  }
  if (kind == Kind::Float && value.is(Kind::String)) return float_of_text(to, value, strict);
  Lowered from = is_numeric(kind) ? as_number(to, value) : value;
  if (from.is(kind) && !cxl::is_uint64(from.type)) return from;
  if (kind == Kind::Int && from.is_decimal()) from = to.method(from, "round");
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
  if (const std::size_t comma = unit.find(", "); comma != std::string_view::npos) {
    // As in Polars, a time without a zone is taken to be in UTC.
    const Lowered instant = to.method(as_time(to, value, name, unit.substr(0, comma), strict),
                                      "in_zone", {to.literal("UTC")});
    return to.method(instant, "in_zone", {to.literal(unit.substr(comma + 2))});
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

std::span<const Rule> operator_rules() { return kOperatorRules; }

Lowered inequality(Lowering& to, Arguments operands) { return equality<false>(to, operands); }

Lowered equality_condition(Lowering& to, bool equal, Arguments operands) {
  const auto [a, b] = aligned(to, operands);
  const Lowered& nullable = a.may_be_null() ? a : b;
  const bool is_plain = a.may_be_null() != b.may_be_null() && !(a.may_be_nan() && b.may_be_nan());
  if (is_plain && equal) return to.infix(a, Op::Equal, b);
  if (is_plain && nullable.is_column) {
    return to.infix(to.infix(a, Op::NotEqual, b), Op::And, is_not_null(to, {&nullable, 1}));
  }
  return equal ? equality<true>(to, operands) : equality<false>(to, operands);
}

Lowered cast(Lowering& to, Arguments x) {
  const std::string& name = setting<std::string>(x[1]);
  const bool strict = setting<bool>(x[2]);
  if (name == "uint64" && cxl::is_uint64(x[0].type) && !is_uint64_sum(x[0].type)) return x[0];
  if (const auto* sized = std::ranges::find(kIntTypes, name, &IntType::name);
      sized != std::end(kIntTypes)) {
    return convert(to, as_kind(to, x[0], Kind::Int, strict), "range", strict,
                   {to.literal(sized->least), to.literal(sized->most)});
  }
  if (const auto size = size_in(name, "decimal")) return as_fixed(to, x[0], name, *size, strict);
  if (const auto unit = size_in(name, "date_time")) return as_time(to, x[0], name, *unit, strict);
  if (name == "float16" || name == "float32") {
    return to.method(as_kind(to, x[0], Kind::Float, strict), "to_width",
                     {to.literal(name == "float16" ? 16 : 32)});
  }
  const std::optional<Kind> kind = kind_named(name);
  if (!kind || is_boxed(*kind) || kind == Kind::Null) raise_unknown_type(name);
  return as_kind(to, x[0], *kind, strict);
}

}  // namespace headrace::api
