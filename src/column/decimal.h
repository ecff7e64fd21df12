// Decimal arithmetic in 38 digits. To fit, a result is rounded, half to even, but never to fewer
// than nine places: one that still does not fit is absent.
#pragma once

#include <array>
#include <optional>

#include "column/type.h"

namespace headrace::decimal {

/// 1, 10, 100 and so on, for a table that is read without a call.
template <class T, std::size_t kCount>
consteval std::array<T, kCount> powers_of_ten() {
  std::array<T, kCount> powers{1};
  for (std::size_t i = 1; i < kCount; ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}
/// 10^exponent, for exponents 0 to 38.
Int128 power_of_ten(int exponent);

std::optional<Decimal> add(Decimal a, Decimal b);
std::optional<Decimal> subtract(Decimal a, Decimal b);
std::optional<Decimal> multiply(Decimal a, Decimal b);
/// Also absent if `b` is zero. An endless quotient is rounded to 28 places, or to 96 bits.
std::optional<Decimal> divide(Decimal a, Decimal b);
std::optional<Decimal> remainder(Decimal a, Decimal b);

/// Rounds half to even to at most `scale` places. Never pads.
Decimal round(Decimal value, int scale);
/// The same number with exactly `scale` places. Absent if that would round it.
std::optional<Decimal> with_scale(Decimal value, int scale);
/// Also absent if it would then have more than `precision` digits.
std::optional<Decimal> with_digits(Decimal value, int precision, int scale);
/// The same number without trailing zeros after the point.
Decimal normalised(Decimal value);

/// The nearest float.
double to_float(Decimal value);
/// The shortest digits that read back as `value`.
std::optional<Decimal> from_float(double value);

}  // namespace headrace::decimal
