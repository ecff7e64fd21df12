// Arithmetic beyond the operators. Floats follow IEEE 754, and never fail a row.
#include <charconv>
#include <cmath>
#include <limits>

#include "column/decimal.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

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

constexpr std::string_view kArithmeticTopic = "Arithmetic";

constexpr auto kArithmeticFunctions = std::to_array<Function>({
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
     "4.0.to_float_string()", R"("4.0")", forms<to_float_string>},
});

}  // namespace

std::span<const Function> arithmetic_functions() { return kArithmeticFunctions; }

}  // namespace headrace::cxl
