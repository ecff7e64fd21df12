// Logarithms, trigonometry, division towards zero, and the bits of ints.

#include <algorithm>
#include <cmath>
#include <limits>

#include "column/decimal.h"
#include "cxl/functions/overload.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

/// The standard library's functions are overloaded, and so cannot be named alone.
template <double (*Compute)(double)>
BoundFunction bind_of_float(const CallSite& call) {
  return choose(call, {each_row([](double value) { return Compute(value); })});
}

double angle_of(double y, double x) { return std::atan2(y, x); }
bool is_finite(double value) { return std::isfinite(value); }
bool is_infinite(double value) { return std::isinf(value); }

template <class T>
std::int64_t sign_of(T value) {
  return int{value > 0} - int{value < 0};
}
std::int64_t sign_of_decimal(Decimal value) { return sign_of(value.coefficient()); }

BoundFunction bind_sign(const CallSite& call) {
  return choose_whole(call, {each_row<sign_of<std::int64_t>>(), each_row<sign_of<double>>(),
                             each_row<sign_of_decimal>()});
}

/// The argument if it is written as an int, and otherwise `unknown`.
std::int64_t written_int(const CallSite& call, std::int64_t unknown) {
  const Value* const value = literal_argument(call, 1, Kind::Int);
  return value != nullptr ? value->as<std::int64_t>() : unknown;
}

/// For a division: it gives no null of its own if the divisor is written out, and is not zero.
Overload null_for_zero(const CallSite& call, Overload form) {
  form.result.nullable = written_int(call, 0) == 0;
  return form;
}

Checked<std::optional<std::int64_t>> truncated_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) return std::nullopt;
  if (b == -1 && a == std::numeric_limits<std::int64_t>::min())
    return failure("`truncated_divide` of {} by -1 overflows an int", a);
  return a / b;
}

BoundFunction bind_truncated_divide(const CallSite& call) {
  return choose(
      call,
      {null_for_zero(call, each_row<truncated_quotient>().safe_if(written_int(call, -1) != -1)),
       each_row([](double a, double b) { return std::trunc(a / b); })});
}

std::optional<std::int64_t> remainder_of_ints(std::int64_t a, std::int64_t b) {
  if (b == 0) return std::nullopt;
  return b == -1 ? 0 : a % b;
}

BoundFunction bind_remainder(const CallSite& call) {
  expect_arguments(call, 1, 1);
  read_literals_exactly(call);
  const auto [least, most] =
      std::minmax({scale_of(call.args[0]->type), scale_of(call.args[1]->type)});
  return choose(
      call,
      {null_for_zero(call, each_row<remainder_of_ints>()),
       each_row([](double a, double b) { return std::fmod(a, b); }),
       null_for_zero(call, each_row<decimal::remainder>().with_scale(least < 0 ? least : most))});
}

std::int64_t bit_and(std::int64_t a, std::int64_t b) { return a & b; }
std::int64_t bit_or(std::int64_t a, std::int64_t b) { return a | b; }
std::int64_t bit_xor(std::int64_t a, std::int64_t b) { return a ^ b; }

std::unexpected<std::string> negative_shift(std::int64_t count) {
  return failure("cannot shift by {} bits: shift the other way", count);
}

Checked<std::int64_t> shift_left(std::int64_t value, std::int64_t count) {
  if (count < 0) return negative_shift(count);
  const Int128 shifted = Int128{value} << std::min<std::int64_t>(count, 64);
  if (shifted == static_cast<std::int64_t>(shifted)) return static_cast<std::int64_t>(shifted);
  return failure("shifting {} left by {} bits overflows an int", value, count);
}

Checked<std::int64_t> shift_right(std::int64_t value, std::int64_t count) {
  if (count < 0) return negative_shift(count);
  return value >> std::min<std::int64_t>(count, 63);
}

BoundFunction bind_shift_right(const CallSite& call) {
  return choose(call, {each_row<shift_right>().safe_if(written_int(call, -1) >= 0)});
}

constexpr std::string_view kMathTopic = "Arithmetic";
constexpr std::string_view kBitTopic = "Bits";

constexpr auto kMathFunctions = std::to_array<Function>({
    {"is_finite", kMathTopic, "float.is_finite() -> bool",
     "Whether it is neither infinite nor NaN.", "1.divide(0).is_finite()", "false",
     forms<is_finite>},
    {"is_infinite", kMathTopic, "float.is_infinite() -> bool", "Whether it is infinite.",
     "1.divide(0).is_infinite()", "true", forms<is_infinite>},
    {"sign", kMathTopic, "number.sign() -> int", "-1, 0 or 1. NaN gives 0.", "(-7.5).sign()", "-1",
     bind_sign},
    {"truncated_divide", kMathTopic,
     "(int or float).truncated_divide(other: int or float) -> int or float",
     "The quotient, cut towards zero. An int divided by zero gives null.",
     "(-7).truncated_divide(2)", "-3", bind_truncated_divide},
    {"remainder", kMathTopic, "number.remainder(other: number) -> number",
     "What that leaves over, which has the receiver's sign. By zero it is null, or for floats NaN.",
     "(-7).remainder(2)", "-1", bind_remainder},
    {"log10", kMathTopic, "float.log10() -> float", "The logarithm to base 10, or NaN.",
     "1000.log10()", "3.0", bind_of_float<std::log10>},
    {"log2", kMathTopic, "float.log2() -> float", "The same to base 2.", "8.log2()", "3.0",
     bind_of_float<std::log2>},
    {"cbrt", kMathTopic, "float.cbrt() -> float", "The cube root.", "(-8).cbrt()", "-2.0",
     bind_of_float<std::cbrt>},
    {"sin", kMathTopic, "float.sin() -> float", "The sine. Angles are in radians.", "0.sin()",
     "0.0", bind_of_float<std::sin>},
    {"cos", kMathTopic, "float.cos() -> float", "The cosine.", "0.cos()", "1.0",
     bind_of_float<std::cos>},
    {"tan", kMathTopic, "float.tan() -> float", "The tangent.", "0.tan()", "0.0",
     bind_of_float<std::tan>},
    {"asin", kMathTopic, "float.asin() -> float", "The angle with this sine, or NaN.", "0.asin()",
     "0.0", bind_of_float<std::asin>},
    {"acos", kMathTopic, "float.acos() -> float", "The angle with this cosine, or NaN.", "1.acos()",
     "0.0", bind_of_float<std::acos>},
    {"atan", kMathTopic, "float.atan() -> float", "The angle with this tangent.", "0.atan()", "0.0",
     bind_of_float<std::atan>},
    {"atan2", kMathTopic, "float.atan2(x: float) -> float", "The angle of the point whose y it is.",
     "0.atan2(-1)", "3.141592653589793", forms<angle_of>},
    {"bit_and", kBitTopic, "int.bit_and(other: int) -> int",
     "The bits that both have, in two's complement.", "12.bit_and(10)", "8", forms<bit_and>},
    {"bit_or", kBitTopic, "int.bit_or(other: int) -> int", "The bits that either has.",
     "12.bit_or(10)", "14", forms<bit_or>},
    {"bit_xor", kBitTopic, "int.bit_xor(other: int) -> int", "The bits that just one has.",
     "12.bit_xor(10)", "6", forms<bit_xor>},
    {"shift_left", kBitTopic, "int.shift_left(count: int) -> int",
     "Doubled `count` times. An overflow or a negative count fails the row.", "3.shift_left(4)",
     "48", forms<shift_left>},
    {"shift_right", kBitTopic, "int.shift_right(count: int) -> int",
     "Halved `count` times, rounding down.", "(-7).shift_right(1)", "-4", bind_shift_right},
});

}  // namespace

std::span<const Function> math_functions() { return kMathFunctions; }

}  // namespace headrace::cxl
