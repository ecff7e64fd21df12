// Sums that lose nothing, so that the sequence of their terms plays no part.
//
// A quick sum is a few words, and refuses a term that it cannot take exactly. That is rare, and
// its owner then moves it into an ExactSum, which takes anything.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/buffer.h"
#include "column/type.h"
#include "column/value.h"

namespace headrace {

/// A finite float, as mantissa * 2^exponent.
struct FloatParts {
  std::int64_t mantissa;
  int exponent;

  explicit FloatParts(double finite) {
    constexpr int kFractionBits = 52;
    constexpr int kBias = 1023 + kFractionBits;
    const auto bits = std::bit_cast<std::int64_t>(finite);
    const auto biased = static_cast<int>(bits >> kFractionBits) & 0x7FF;
    mantissa = bits & ((std::int64_t{1} << kFractionBits) - 1);
    if (biased != 0) mantissa |= std::int64_t{1} << kFractionBits;
    if (bits < 0) mantissa = -mantissa;
    exponent = std::max(biased, 1) - kBias;
  }
};

/// A binary number with as many digits as it needs, on either side of the point.
/// Each digit has 32 bits and stands in a word of 64, so that an addition touches five words and
/// carries nothing. Only the digits that have been reached are held.
class WideNumber {
 public:
  /// Adds `value` * 2^`exponent`.
  void add(Int128 value, int exponent = 0);
  void add(const WideNumber& other);
  WideNumber times(const WideNumber& other) const;
  /// If no exponent was negative: divides it towards zero, and returns the remainder's magnitude.
  std::uint32_t divide(std::uint32_t divisor);

  /// The nearest float, with ties to even.
  double rounded() const;
  /// -1, 0 or 1.
  int sign() const;
  /// The float nearest to the exact quotient. `divisor` is not zero.
  double rounded_quotient(const WideNumber& divisor) const;
  /// The float nearest to the exact square root of the quotient. Both are not negative.
  double rounded_root_of_quotient(const WideNumber& divisor) const;
  /// If no exponent was negative: its value, if that fits.
  std::optional<Int128> to_integer() const;

  std::size_t heap_bytes() const { return digits_.capacity() * sizeof(std::int64_t); }
  void encode(ByteWriter& out) const;
  static WideNumber decode(const char*& in);

 private:
  struct Leading;

  void cover(int first, int end);
  /// Carries, so that all digits have the number's sign and 32 bits, and the last is not zero.
  void settle();
  WideNumber settled() const;
  Leading leading() const;
  double nearest_to_quotient(const WideNumber& divisor, bool takes_root) const;

  std::vector<std::int64_t> digits_;  // From the lowest.
  int first_ = 0;                     // The lowest digit's power of 2^32.
  std::uint32_t unsettled_ = 0;       // Additions since the last carry.
};

/// The bits of a computed NaN depend on the processor and on the sequence of the operands.
inline double with_one_nan(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
}

/// The whole number nearest to the mean of `count` ints, with ties to even.
inline std::int64_t rounded_mean(Int128 sum, std::int64_t count) {
  const Int128 quotient = sum / count;
  const Int128 twice_left = 2 * (sum < 0 ? -(sum % count) : sum % count);
  const bool rounds_away = twice_left > count || (twice_left == count && quotient % 2 != 0);
  const int sign = sum < 0 ? -1 : 1;
  return static_cast<std::int64_t>(rounds_away ? quotient + sign : quotient);
}

class ExactSum {
 public:
  void add(double term);
  void add(Int128 term);
  void add(std::int64_t term) { add(Int128{term}); }
  void add(Decimal term);
  /// Null adds nothing. A value that is not a number spoils the sum: see `kind`.
  void add(const Value& term);
  void add(const ExactSum& other);

  void add_square(double term);
  void add_square(std::int64_t term) { add(Int128{term} * term); }
  void add_square(Decimal term);
  void add_square(const Value& term);

  template <class T>
  static ExactSum of(const T& term) {
    ExactSum sum;
    sum.add(term);
    return sum;
  }
  ExactSum times(const ExactSum& other) const;
  ExactSum negated() const { return times(of(std::int64_t{-1})); }

  /// The last of Null, Int, Decimal, Float and Any that a term had. Any means not a number.
  Kind kind() const { return kind_; }
  /// Rounded once. Infinite and NaN terms, and a total out of range, give what `+` gives.
  double to_float() const;
  bool is_finite() const { return non_finite_ == 0 && kind_ != Kind::Any; }
  bool is_zero() const { return non_finite_ == 0 && scaled_.sign() == 0; }
  /// The exact quotient, rounded once. `divisor` is not zero.
  double divided_by(const ExactSum& divisor) const;
  /// The exact square root of the quotient, rounded once. `divisor` is a positive integer.
  double root_of_quotient(Int128 divisor) const;
  /// These three are for a sum without floats, and absent if it does not fit.
  std::optional<std::int64_t> to_int() const;
  /// With the largest scale of its terms.
  std::optional<Decimal> to_decimal() const;
  /// With fewer places, if it has too many digits.
  std::optional<Decimal> to_rounded_decimal() const;

  std::size_t heap_bytes() const { return scaled_.heap_bytes(); }
  void encode(ByteWriter& out) const;
  static ExactSum decode(const char*& in);

 private:
  void add_scaled(Int128 value, int exponent, int scale, Kind kind);
  void add_scaled(const WideNumber& value, int scale);
  void widen(Kind kind);
  /// Infinity or NaN if it is that, and otherwise its sign: all that counts beside such a number.
  double non_finite_or_sign() const;

  WideNumber scaled_;  // The sum of the finite terms, times 10^scale.
  double non_finite_ = 0;
  int scale_ = 0;
  Kind kind_ = Kind::Null;
};

/// Two floats whose sum is exact.
struct QuickFloatSum {
  double high = 0;
  double low = 0;

  [[nodiscard]] bool try_add(double term) {
    const auto [sum, error] = two_sum(high, term);
    const auto [rest, lost] = two_sum(low, error);
    // An overflow or a non-finite term makes this NaN.
    if (lost != 0) return false;
    *this = {sum, rest};
    return true;
  }
  [[nodiscard]] bool try_add(QuickFloatSum other) {
    if (!other.try_add(high) || !other.try_add(low)) return false;
    *this = other;
    return true;
  }
  double rounded() const { return high + low; }
  void add_to(ExactSum& sum) const {
    sum.add(high);
    sum.add(low);
  }

 private:
  /// Knuth's error-free addition: the rounded sum, and what rounding took from it.
  static QuickFloatSum two_sum(double a, double b) {
    const double sum = a + b;
    const double b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
  }
};

/// 128 bits, as two words so that it needs no more than their alignment.
struct QuickIntSum {
  std::uint64_t low = 0;
  std::int64_t high = 0;

  Int128 value() const { return (Int128{high} << 64) | low; }
  [[nodiscard]] bool try_add(Int128 term) {
    if (__builtin_add_overflow(value(), term, &term)) return false;
    *this = {static_cast<std::uint64_t>(term), static_cast<std::int64_t>(term >> 64)};
    return true;
  }
  [[nodiscard]] bool try_add(QuickIntSum other) { return try_add(other.value()); }
  void add_to(ExactSum& sum) const { sum.add(value()); }
};

/// 128 bits at the largest scale so far, which can be more than a decimal's 38 digits.
struct QuickDecimalSum {
  Decimal value{0, 0};

  [[nodiscard]] bool try_add(Decimal term) {
    Int128 sum = 0;
    if (term.scale() != value.scale()) return try_add_rescaled(term);
    if (__builtin_add_overflow(value.coefficient(), term.coefficient(), &sum)) return false;
    value = {sum, term.scale()};
    return true;
  }
  [[nodiscard]] bool try_add(QuickDecimalSum other) { return try_add(other.value); }
  void add_to(ExactSum& sum) const { sum.add(value); }
  /// Whether `value` is a valid decimal.
  bool fits() const;

 private:
  bool try_add_rescaled(Decimal term);
};

}  // namespace headrace
