// Rounding and bounding numbers, and arithmetic beyond the operators. In that arithmetic floats
// follow IEEE 754, and never fail a row.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "column/decimal.h"
#include "column/narrow_floats.h"
#include "cxl/checker/constants.h"
#include "cxl/checker/typing.h"
#include "cxl/functions/overload.h"
#include "cxl/kernels/conversion.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

Checked<std::int64_t> abs_int(std::int64_t value) {
  if (value == std::numeric_limits<std::int64_t>::min()) {
    return failure("`abs` of {} overflows an int", value);
  }
  return std::abs(value);
}

double abs_float(double value) { return std::abs(value); }

Decimal abs_decimal(Decimal value) {
  return {value.coefficient() < 0 ? -value.coefficient() : value.coefficient(), value.scale()};
}

Checked<Duration> abs_duration(Duration span) {
  return abs_int(span.held).transform([](std::int64_t nanos) { return Duration{nanos}; });
}

BoundFunction bind_abs(const CallSite& call) {
  const Type duration{.kind = Kind::Duration, .unit = call.args[0]->type.unit};
  return choose(call, {each_row<abs_int>(), each_row<abs_float>(),
                       each_row<abs_decimal>().with_scale(call.args[0]->type.scale),
                       each_row<abs_duration>().with_type(duration)});
}

/// `Direction` is 1 for `ceil` and -1 for `floor`.
template <int Direction>
BoundFunction bind_whole(const CallSite& call) {
  const auto of_float = [](double value) -> Checked<std::int64_t> {
    const double whole = Direction > 0 ? std::ceil(value) : std::floor(value);
    if (whole >= -0x1p63 && whole < 0x1p63) return static_cast<std::int64_t>(whole);
    return failure("`{}` of {} does not fit an int", Direction > 0 ? "ceil" : "floor", value);
  };
  const auto of_decimal = [](Decimal value) {
    const Int128 one = decimal::power_of_ten(value.scale());
    const bool moves = (value.coefficient() % one) * Direction > 0;
    return Decimal((value.coefficient() / one) + (moves ? Direction : 0), 0);
  };
  return choose(call,
                {unchanged({Kind::Int}), each_row(of_float), each_row(of_decimal).with_scale(0)});
}

/// `Whole` makes a whole number of the scaled value.
template <double (*Whole)(double)>
class ToPlaces {
 public:
  double operator()(double value, std::int64_t places) {
    if (places != places_) {
      places_ = places;
      factor_ = std::pow(10.0, std::abs(static_cast<double>(places)));
    }
    if (places < 0 && std::isinf(factor_)) return value * 0;
    const double rounded =
        places < 0 ? Whole(value / factor_) * factor_ : Whole(value * factor_) / factor_;
    // Scaling overflows only where the value has no digits left to round.
    return std::isfinite(rounded) ? rounded : value;
  }

 private:
  std::int64_t places_ = 0;
  double factor_ = 1;
};
using RoundFloat = ToPlaces<std::round>;

Checked<Decimal> round_decimal(Decimal value, std::int64_t places) {
  constexpr std::int64_t kMax = Decimal::kMaxDigits;
  if (places >= 0) return decimal::round(value, static_cast<int>(std::min(places, kMax)));
  if (places < -kMax) return Decimal(0, 0);
  const auto zeros = static_cast<int>(-places);
  const Int128 rounded = decimal::round(value, -zeros).coefficient() * decimal::power_of_ten(zeros);
  if (rounded >= decimal::power_of_ten(kMax) || rounded <= -decimal::power_of_ten(kMax)) {
    return failure("rounding to {} places needs more than {} digits", places, kMax);
  }
  return Decimal(rounded, 0);
}

/// Half away from zero, as for a float.
Checked<std::int64_t> round_int(std::int64_t value, std::int64_t places) {
  constexpr std::int64_t kMaxDigits = 19;
  if (places >= 0) return value;
  if (places < -kMaxDigits) return 0;
  const Int128 step = decimal::power_of_ten(static_cast<int>(-places));
  const Int128 rounded = (value + (value < 0 ? -step / 2 : step / 2)) / step * step;
  if (rounded == static_cast<std::int64_t>(rounded)) return static_cast<std::int64_t>(rounded);
  return failure("rounding {} to {} places overflows an int", value, places);
}

BoundFunction bind_round_to(const CallSite& call) {
  const Value* const literal = literal_argument(call, 1, Kind::Int);
  const std::int64_t places = literal != nullptr ? literal->as<std::int64_t>() : -1;
  const bool known = places >= 0 && places <= Decimal::kMaxDigits;
  return choose(call,
                {places >= 0 ? unchanged({Kind::Int, Kind::Int}) : each_row<round_int>(),
                 each_row(RoundFloat()),
                 each_row<round_decimal>()
                     .safe_if(places >= 0)
                     .with_scale(known ? static_cast<int>(places) : call.args[0]->type.scale)});
}

BoundFunction bind_round(const CallSite& call) {
  expect_arguments(call, 0, 1);
  if (call.args.size() == 2) return bind_round_to(call);
  return choose(call,
                {unchanged({Kind::Int}), each_row([](double value) { return std::round(value); }),
                 each_row([](Decimal value) { return decimal::round(value, 0); }).with_scale(0)});
}

/// Drops the places beyond `places`, which may be negative. `kHalfUp` is false to cut towards zero.
template <bool kHalfUp>
Checked<Decimal> shortened(Decimal value, std::int64_t places) {
  constexpr std::int64_t kMax = Decimal::kMaxDigits;
  if (places >= value.scale()) return value;
  const int scale = static_cast<int>(std::max<std::int64_t>(places, 0));
  if (places < value.scale() - kMax) return Decimal(0, scale);
  const Int128 step = decimal::power_of_ten(static_cast<int>(value.scale() - places));
  const Int128 rest = value.coefficient() % step;
  Int128 kept = value.coefficient() / step;
  if (kHalfUp) kept += int{rest >= step / 2} - int{rest <= -step / 2};
  if (places < 0) kept *= decimal::power_of_ten(static_cast<int>(-places));
  if (kept >= decimal::power_of_ten(kMax) || kept <= -decimal::power_of_ten(kMax)) {
    return failure("rounding to {} places needs more than {} digits", places, kMax);
  }
  return Decimal(kept, scale);
}

/// The argument, which becomes 0 if it is left out. Absent unless it is written out.
std::optional<std::int64_t> written_places(const CallSite& call) {
  expect_arguments(call, 0, 1);
  if (call.args.size() == 1) call.args.push_back(literal(Value(std::int64_t{0})));
  const Value* const places = literal_argument(call, 1, Kind::Int);
  return places != nullptr ? std::optional(places->as<std::int64_t>()) : std::nullopt;
}

int as_scale(std::int64_t places) {
  return static_cast<int>(std::clamp<std::int64_t>(places, 0, Decimal::kMaxDigits));
}

BoundFunction bind_round_half_up(const CallSite& call) {
  const std::optional<std::int64_t> places = written_places(call);
  const auto of_decimal = [pads = places.has_value()](Decimal value, std::int64_t count) {
    return shortened<true>(value, count).transform([&](Decimal rounded) {
      return pads ? decimal::with_scale(rounded, as_scale(count)).value_or(rounded) : rounded;
    });
  };
  return choose(call, {places >= 0 ? unchanged({Kind::Int, Kind::Int}) : each_row<round_int>(),
                       each_row(RoundFloat()),
                       each_row(of_decimal)
                           .safe_if(places >= 0)
                           .with_scale(places ? as_scale(*places) : call.args[0]->type.scale)});
}

std::int64_t trunc_int(std::int64_t value, std::int64_t places) {
  return static_cast<std::int64_t>(shortened<false>(Decimal(value, 0), places)->coefficient());
}

BoundFunction bind_trunc(const CallSite& call) {
  const std::optional<std::int64_t> places = written_places(call);
  int scale = scale_of(call.args[0]->type);
  if (places) scale = scale < 0 ? as_scale(*places) : std::min(scale, as_scale(*places));
  return choose(call, {places >= 0 ? unchanged({Kind::Int, Kind::Int}) : each_row<trunc_int>(),
                       each_row(ToPlaces<std::trunc>()),
                       each_row<shortened<false>>().safe_if(true).with_scale(scale)});
}

Checked<Decimal> pad_scale(Decimal value, std::int64_t places) {
  if (places <= value.scale()) return value;
  if (places <= Decimal::kMaxDigits) {
    if (const auto padded =
            decimal::with_digits(value, Decimal::kMaxDigits, static_cast<int>(places)))
      return *padded;
  }
  return failure("with {} places it needs more than {} digits", places, Decimal::kMaxDigits);
}

BoundFunction bind_pad_scale(const CallSite& call) {
  expect_arguments(call, 1, 1);
  const Type from = call.args[0]->type;
  const std::optional<std::int64_t> places = written_places(call);
  Type type{Kind::Decimal};
  if (places && scale_of(from) >= 0)
    type.scale = static_cast<std::int8_t>(std::max(scale_of(from), as_scale(*places)));
  const int digits = whole_digits(from) + type.scale;
  const bool fits =
      type.scale >= 0 && places <= Decimal::kMaxDigits && digits <= Decimal::kMaxDigits;
  if (fits) type.precision = static_cast<std::uint8_t>(digits);
  return choose_whole(
      call, {each_row<pad_scale>().safe_if(fits || (places && *places <= 0)).with_type(type)});
}

template <class T>
struct Min {
  T operator()(T value, T other) const { return other < value ? other : value; }
};
template <class T>
struct Max {
  T operator()(T value, T other) const { return value < other ? other : value; }
};
template <class T>
struct Clamp {
  T operator()(T value, T low, T high) const { return value < low ? low : Min<T>()(value, high); }
};

/// Fails the rows whose result is one of the ints of `arg`, rounded to a float.
void fail_rounded(const Column& arg, const Column& result, RowFailures& failures) {
  if (arg.kind() != Kind::Any && (arg.kind() != Kind::Int || all_fit_floats(arg))) return;
  for (Row row = 0; row < arg.size(); ++row) {
    const Value given = arg.value(row);
    if (given.kind() != Kind::Int || is_exact_float(given.as<std::int64_t>())) continue;
    const Value picked = result.value(row);
    const auto nearest = static_cast<double>(given.as<std::int64_t>());
    if (picked.kind() == Kind::Float && picked.as<double>() == nearest) {
      failures.add(changed_by_float(row, given.as<std::int64_t>()));
    }
  }
}

/// Makes the arguments agree as those of `??` do. Returns the type of whichever is picked.
Type picked_type(const CallSite& call) {
  read_literals_exactly(call);
  for (ExprPtr& arg : call.args) {
    for (const ExprPtr& other : call.args) {
      if (&arg != &other) arg = chosen_beside(arg, other->type);
    }
  }
  const auto is_decimal = [](const ExprPtr& arg) { return arg->type.kind == Kind::Decimal; };
  const bool has_only_decimals = std::ranges::all_of(call.args, is_decimal);
  Type type;
  for (ExprPtr& arg : call.args) {
    if (!has_only_decimals) arg = as_int(arg);
    type = common_type(type, arg->type);
  }
  if (type.kind == Kind::DateTime && type.zone != Zone::None) {
    for (ExprPtr& arg : call.args) arg = convert(arg, type);
  }
  return type;
}

template <template <class> class Pick>
BoundFunction bind_ordered(const CallSite& call) {
  const Type picked = picked_type(call);
  BoundFunction bound = choose_whole(
      call, {each_row(Pick<std::int64_t>()), each_row(Pick<double>()), each_row(Pick<Decimal>()),
             each_row(Pick<Date>()), each_row(Pick<DateTime>()), each_row(Pick<Text>()),
             each_row(Pick<TimeOfDay>()), each_row(Pick<Duration>()), each_row(Pick<Uuid>()),
             each_row(Pick<Binary>())});
  if (picked.kind == bound.result.kind && (picked.kind != Kind::Decimal || has_details(picked)))
    bound.result = picked.with_nulls(bound.result.nullable);
  const auto may_round = [](const ExprPtr& arg) {
    return (arg->type.kind == Kind::Int || arg->type.kind == Kind::Any) &&
           can_fail(*convert(arg, Kind::Float));
  };
  const bool may_be_float = bound.result.kind == Kind::Float || bound.result.kind == Kind::Any;
  if (!may_be_float || std::ranges::none_of(call.args, may_round)) return bound;
  bound.can_fail = true;
  bound.kernel = [pick = std::move(bound.kernel)](std::span<const Column> args,
                                                  RowFailures& failures) {
    Column result = pick(args, failures);
    for (const Column& arg : args) fail_rounded(arg, result, failures);
    return result;
  };
  return bound;
}

using Int = std::int64_t;

BoundFunction bind_divide(const CallSite& call) {
  return choose(call, {each_row([](double a, double b) { return a / b; })});
}

Checked<std::optional<Int>> floor_divide_ints(Int a, Int b) {
  if (b == 0) return std::nullopt;
  if (b == -1 && a == std::numeric_limits<Int>::min()) {
    return failure("`floor_divide` of {} by -1 overflows an int", a);
  }
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::optional<Int> modulo_ints(Int a, Int b) {
  if (b == 0) return std::nullopt;
  const Int rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

std::unexpected<std::string> too_many_digits() {
  return failure("the result needs more than {} digits", Decimal::kMaxDigits);
}

Checked<std::optional<Decimal>> modulo_decimals(Decimal a, Decimal b) {
  if (b.coefficient() == 0) return std::nullopt;
  std::optional<Decimal> rest = decimal::remainder(a, b);
  if (rest && rest->coefficient() != 0 && (rest->coefficient() < 0) != (b.coefficient() < 0)) {
    rest = decimal::add(*rest, b);
  }
  if (!rest) return too_many_digits();
  return rest;
}

Checked<std::optional<Decimal>> floor_divide_decimals(Decimal a, Decimal b) {
  const Checked<std::optional<Decimal>> rest = modulo_decimals(a, b);
  if (!rest || !*rest) return rest;
  const std::optional<Decimal> whole = decimal::subtract(a, **rest).and_then(
      [&](Decimal multiple) { return decimal::divide(multiple, b); });
  if (!whole) return too_many_digits();
  return decimal::round(*whole, 0);
}

BoundFunction bind_floor_divide(const CallSite& call) {
  read_literals_exactly(call);
  const Value* const divisor = literal_argument(call, 1, Kind::Int);
  return choose(
      call, {each_row<floor_divide_ints>().safe_if(divisor != nullptr && divisor->as<Int>() != -1),
             each_row([](double a, double b) { return std::floor(a / b); }),
             each_row<floor_divide_decimals>().with_scale(0)});
}

BoundFunction bind_modulo(const CallSite& call) {
  read_literals_exactly(call);
  return choose(call, {each_row<modulo_ints>(),
                       each_row([](double a, double b) { return a - (b * std::floor(a / b)); }),
                       each_row<modulo_decimals>()});
}

Checked<Int> power_of_int(Int base, Int exponent) {
  if (exponent < 0) return failure("an int has no negative power: convert it with `.to_float()`");
  Int result = 1;
  bool overflows = false;
  for (Int factor = base, left = exponent; left > 0; left /= 2) {
    if (left % 2 == 1) overflows |= __builtin_mul_overflow(result, factor, &result);
    if (left > 1) overflows |= __builtin_mul_overflow(factor, factor, &factor);
  }
  if (overflows) return failure("{} to the power of {} overflows an int", base, exponent);
  return result;
}

double power_of_float(double base, double exponent) { return std::pow(base, exponent); }
double square_root(double value) { return std::sqrt(value); }
double exponential(double value) { return std::exp(value); }
double logarithm(double value) { return std::log(value); }

double round_even(double value, Int places) {
  const double factor = std::pow(10.0, std::abs(static_cast<double>(places)));
  const double rounded = places < 0 ? std::nearbyint(value / factor) * factor
                                    : std::nearbyint(value * factor) / factor;
  return std::isfinite(rounded) ? rounded : value;
}

bool is_nan(double value) { return std::isnan(value); }

Text to_float_string(TextArena& arena, double value) {
  if (std::isnan(value)) return arena.copy("NaN");
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-5 && std::abs(value) < 1e16);
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value,
                                                is_plain ? std::chars_format::fixed
                                                         : std::chars_format::scientific)
                                      .ptr);
  if (is_plain && !text.contains('.')) text += ".0";
  if (const std::size_t at = text.find("e-0"); at != std::string::npos) text.erase(at + 2, 1);
  return arena.copy(text);
}

BoundFunction bind_to_float_string(const CallSite& call) {
  return by_shortest_digits(call, forms<to_float_string>(call));
}

BoundFunction bind_to_width(const CallSite& call) {
  expect_arguments(call, 1, 1);
  const Value* const written = literal_argument(call, 1, Kind::Int);
  const Int bits = written != nullptr ? written->as<Int>() : 0;
  if (bits != 16 && bits != 32)
    reject(call, call.args[1]->span, "this must be written as 16 or 32");
  const Type type{.kind = Kind::Float, .bits = static_cast<std::uint8_t>(bits)};
  const auto round = [](double value, Int width) {
    return nearest_of_width(value, static_cast<int>(width));
  };
  BoundFunction bound = choose(call, {each_row(round)});
  bound.result = type.with_nulls(bound.result.nullable);
  return bound;
}

constexpr std::string_view kNumberTopic = "Numbers";
constexpr std::string_view kArithmeticTopic = "Arithmetic";

constexpr auto kNumberFunctions = std::to_array<Function>({
    {"abs", kNumberTopic, "number.abs() -> number", "Without its sign.", "(-7.5).abs()", "7.5",
     bind_abs},
    {"ceil", kNumberTopic, "number.ceil() -> int or decimal",
     "The nearest whole number at or above it. A decimal stays a decimal.", "(-1.5).ceil()", "-1",
     bind_whole<1>},
    {"floor", kNumberTopic, "number.floor() -> int or decimal",
     "The nearest whole number at or below it. A decimal stays a decimal.", "(-1.5).floor()", "-2",
     bind_whole<-1>},
    {"round", kNumberTopic, "number.round(places?: int) -> number",
     "Rounded to `places`, by default 0, where -2 means to hundreds: an int or a float half away "
     "from zero, a decimal half to even and never padded.",
     "2.5.round()", "3.0", bind_round},
    {"round_to", kNumberTopic, "number.round_to(places: int) -> number",
     "As `round`, but `places` must be given.", R"("2.665".to_decimal().round_to(2))", R"("2.66")",
     bind_round_to},
    {"round_half_up", kNumberTopic, "number.round_half_up(places?: int) -> number",
     "As `round`, but a decimal too goes half away from zero, and has just `places` if they are "
     "written out.",
     R"("2.665".to_decimal().round_half_up(2))", R"("2.67")", bind_round_half_up},
    {"trunc", kNumberTopic, "number.trunc(places?: int) -> number",
     "Cut towards zero to `places`, by default 0.", "(-2.75).trunc(1)", "-2.7", bind_trunc},
    {"pad_scale", kNumberTopic, "(int or decimal).pad_scale(places: int) -> decimal",
     "The same number with at least so many places. It never rounds.", "7.pad_scale(2)",
     R"("7.00")", bind_pad_scale},
    {"min", kNumberTopic, "number.min(other: number) -> number",
     "The smaller of the two. Also for dates, times and strings.", "12.min(9)", "9",
     bind_ordered<Min>},
    {"max", kNumberTopic, "number.max(other: number) -> number",
     "The larger of the two. Also for dates, times and strings.", "12.max(9.5)", "12.0",
     bind_ordered<Max>},
    {"clamp", kNumberTopic, "number.clamp(low: number, high: number) -> number",
     "`low` if it is below that, `high` if it is above that, otherwise itself.", "14.clamp(1, 12)",
     "12", bind_ordered<Clamp>},
    {"divide", kArithmeticTopic, "float.divide(other: float) -> float",
     "The quotient as a float, also of ints. Dividing by zero gives infinity or NaN.",
     "7.divide(2)", "3.5", bind_divide},
    {"floor_divide", kArithmeticTopic, "number.floor_divide(other: number) -> number",
     "The quotient, rounded down. An int or a decimal divided by zero gives null.",
     "(-7).floor_divide(2)", "-4", bind_floor_divide},
    {"modulo", kArithmeticTopic, "number.modulo(other: number) -> number",
     "What `floor_divide` leaves over, which has the sign of `other`.", "(-7).modulo(2)", "1",
     bind_modulo},
    {"pow", kArithmeticTopic, "(int or float).pow(exponent: int or float) -> int or float",
     "Raised to a power. Two ints give an int, and then a negative power fails the row.",
     "2.pow(10)", "1024", forms<power_of_int, power_of_float>},
    {"sqrt", kArithmeticTopic, "float.sqrt() -> float", "The square root, or NaN.", "6.25.sqrt()",
     "2.5", forms<square_root>},
    {"exp", kArithmeticTopic, "float.exp() -> float", "The exponential.", "0.exp()", "1.0",
     forms<exponential>},
    {"ln", kArithmeticTopic, "float.ln() -> float", "The natural logarithm, or NaN.", "1.ln()",
     "0.0", forms<logarithm>},
    {"round_even", kArithmeticTopic, "float.round_even(places: int) -> float",
     "Rounded to `places`, half to even.", "2.5.round_even(0)", "2.0", forms<round_even>},
    {"is_nan", kArithmeticTopic, "float.is_nan() -> bool", "Whether it is NaN.",
     "0.divide(0).is_nan()", "true", forms<is_nan>},
    {"to_float_string", kArithmeticTopic, "float.to_float_string() -> string",
     "Its shortest digits, always with a point, or with an exponent below 1e-5 and from 1e16.",
     "4.0.to_float_string()", R"("4.0")", bind_to_float_string},
    {"to_width", kArithmeticTopic, "float.to_width(bits: int) -> float",
     "The nearest `float16` or `float32`, or infinity beyond its range.", "2049.to_width(16)",
     "2048.0", bind_to_width},
});

}  // namespace

std::span<const Function> number_functions() { return kNumberFunctions; }

}  // namespace headrace::cxl
