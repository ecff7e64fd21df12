#include "column/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace headrace::decimal {
namespace {

constexpr int kMaxDigits = Decimal::kMaxDigits;
constexpr int kPlacesAlwaysKept = 9;

constexpr auto kPowers = [] {
  std::array<UInt128, kMaxDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();
constexpr UInt128 kLimit = kPowers[kMaxDigits];

bool is_zero(Decimal value) { return value.coefficient() == 0; }
bool is_negative(Decimal value) { return value.coefficient() < 0; }
bool is_narrow(Decimal value) {
  return value.coefficient() == static_cast<std::int64_t>(value.coefficient());
}

UInt128 magnitude(Decimal value) {
  return static_cast<UInt128>(is_negative(value) ? -value.coefficient() : value.coefficient());
}

Decimal with_sign(UInt128 magnitude, bool negative, int scale) {
  const auto coefficient = static_cast<Int128>(magnitude);
  return {negative ? -coefficient : coefficient, scale};
}

/// magnitude * 10^places, if that has at most 38 digits.
std::optional<UInt128> shifted(UInt128 magnitude, int places) {
  if (magnitude == 0) return 0;
  if (places > kMaxDigits || magnitude >= kPowers[kMaxDigits - places]) return std::nullopt;
  return magnitude * kPowers[places];
}

struct Division {
  UInt128 quotient;
  UInt128 remainder;
  UInt128 divisor;

  static Division of(UInt128 dividend, UInt128 divisor) {
    const UInt128 quotient =
        (dividend | divisor) >> 64 == 0
            ? static_cast<std::uint64_t>(dividend) / static_cast<std::uint64_t>(divisor)
            : dividend / divisor;
    return {quotient, dividend - (quotient * divisor), divisor};
  }

  /// Carries on as if the dividend had `places` more zeros. The quotient wraps if it must.
  void extend(int places) {
    if (UInt128 dividend = 0; !__builtin_mul_overflow(remainder, kPowers[places], &dividend)) {
      const Division more = of(dividend, divisor);
      quotient = (quotient * kPowers[places]) + more.quotient;
      remainder = more.remainder;
      return;
    }
    // Ten times the remainder may not fit, but twice the divisor does.
    for (int place = 0; place < places; ++place) {
      const UInt128 addend = remainder;
      quotient *= 10;
      for (int times = 1; times < 10; ++times) {
        remainder += addend;
        if (remainder < divisor) continue;
        remainder -= divisor;
        ++quotient;
      }
    }
  }

  UInt128 rounded() const {
    const bool up = 2 * remainder > divisor || (2 * remainder == divisor && quotient % 2 == 1);
    return quotient + (up ? 1 : 0);
  }
};

/// A magnitude of 256 bits, which holds any sum or product before it is rounded.
struct Wide {
  UInt128 high;
  UInt128 low;

  static Wide product(UInt128 a, UInt128 b) {
    constexpr UInt128 kWord = ~std::uint64_t{0};
    // Both are below 2^127, so this sum cannot wrap.
    const UInt128 middle = ((a >> 64) * (b & kWord)) + ((a & kWord) * (b >> 64));
    return Wide{(a >> 64) * (b >> 64), (a & kWord) * (b & kWord)} +
           Wide{middle >> 64, middle << 64};
  }
  friend Wide operator+(Wide a, Wide b) {
    const UInt128 low = a.low + b.low;
    return {a.high + b.high + (low < a.low ? 1 : 0), low};
  }
  friend Wide operator-(Wide a, Wide b) {
    return {a.high - b.high - (a.low < b.low ? 1 : 0), a.low - b.low};
  }
  auto operator<=>(const Wide&) const = default;

  /// Divides by ten and returns the remainder.
  int drop_digit() {
    const UInt128 upper = ((high % 10) << 64) | (low >> 64);
    const UInt128 lower = ((upper % 10) << 64) | static_cast<std::uint64_t>(low);
    high /= 10;
    low = ((upper / 10) << 64) | (lower / 10);
    return static_cast<int>(lower % 10);
  }
};

std::optional<Decimal> fitted(Wide exact, bool negative, int scale) {
  int last_dropped = 0;
  bool more_dropped = false;
  for (;; --scale) {
    const bool up = last_dropped > 5 || (last_dropped == 5 && (more_dropped || exact.low % 2 == 1));
    const Wide rounded = exact + Wide{0, up ? 1U : 0U};
    if (scale <= kMaxDigits && rounded < Wide{0, kLimit}) {
      return with_sign(rounded.low, negative, scale);
    }
    if (scale <= kPlacesAlwaysKept) return std::nullopt;
    more_dropped = more_dropped || last_dropped != 0;
    last_dropped = exact.drop_digit();
  }
}

// The dialect spells out a quotient in steps of nine digits, within these bounds.
constexpr int kQuotientStep = 9;
constexpr int kQuotientPlaces = 28;
constexpr UInt128 kQuotientLimit = UInt128{1} << 96;

/// How many more digits an inexact quotient gets in its next step.
int next_step(UInt128 quotient, int scale) {
  if (quotient >= kQuotientLimit) return 0;
  int places = std::clamp(kQuotientPlaces - scale, 0, kQuotientStep);
  while (quotient * kPowers[places] >= kQuotientLimit) --places;
  return places;
}

/// Drops the trailing zeros that the dialect drops from a quotient, which are not always all of
/// them: 10 / 4 is 2.50.
Decimal trimmed_quotient(UInt128 quotient, bool negative, int scale) {
  const auto drop = [&](int places) {
    if (scale < places || quotient % 2 != 0) return false;
    const Division division = Division::of(quotient, kPowers[places]);
    if (division.remainder != 0) return false;
    quotient = division.quotient;
    scale -= places;
    return true;
  };
  while (static_cast<std::uint32_t>(quotient) == 0 && drop(8)) {
  }
  for (const int places : {4, 2, 1}) drop(places);
  return with_sign(quotient, negative, scale);
}

}  // namespace

Int128 power_of_ten(int exponent) { return static_cast<Int128>(kPowers[exponent]); }

std::optional<Decimal> add(Decimal a, Decimal b) {
  if (is_zero(a)) return b;
  if (is_zero(b)) return a;
  if (a.scale() < b.scale()) std::swap(a, b);
  const int places = a.scale() - b.scale();
  if (places <= 18 && is_narrow(a) && is_narrow(b)) {
    return Decimal(a.coefficient() + (b.coefficient() * power_of_ten(places)), a.scale());
  }
  const Wide x{0, magnitude(a)};
  const Wide y = Wide::product(magnitude(b), kPowers[places]);
  if (is_negative(a) == is_negative(b)) return fitted(x + y, is_negative(a), a.scale());
  return x < y ? fitted(y - x, is_negative(b), a.scale())
               : fitted(x - y, is_negative(a), a.scale());
}

std::optional<Decimal> subtract(Decimal a, Decimal b) {
  return add(a, Decimal(-b.coefficient(), b.scale()));
}

std::optional<Decimal> multiply(Decimal a, Decimal b) {
  if (is_zero(a) || is_zero(b)) return Decimal(0, 0);
  const int scale = a.scale() + b.scale();
  if (scale <= kMaxDigits && is_narrow(a) && is_narrow(b)) {
    return Decimal(a.coefficient() * b.coefficient(), scale);
  }
  return fitted(Wide::product(magnitude(a), magnitude(b)), is_negative(a) != is_negative(b), scale);
}

std::optional<Decimal> divide(Decimal a, Decimal b) {
  if (is_zero(b)) return std::nullopt;
  if (is_zero(a)) return Decimal(0, 0);
  Division division = Division::of(magnitude(a), magnitude(b));
  int scale = a.scale() - b.scale();
  const bool exact_at_once = division.remainder == 0;
  for (;;) {
    int places = division.remainder == 0 ? 0 : next_step(division.quotient, scale);
    if (places == 0) places = std::clamp(-scale, 0, kQuotientStep);
    if (places == 0) break;
    if (!shifted(division.quotient, places)) return std::nullopt;
    division.extend(places);
    scale += places;
  }
  const UInt128 quotient = division.rounded();
  if (quotient >= kLimit) return std::nullopt;
  const bool negative = is_negative(a) != is_negative(b);
  if (exact_at_once) return with_sign(quotient, negative, scale);
  return trimmed_quotient(quotient, negative, scale);
}

std::optional<Decimal> remainder(Decimal a, Decimal b) {
  if (is_zero(b)) return std::nullopt;
  const int scale = std::max(a.scale(), b.scale());
  const std::optional<UInt128> divisor = shifted(magnitude(b), scale - b.scale());
  if (!divisor) return a;
  Division division = Division::of(magnitude(a), *divisor);
  division.extend(scale - a.scale());
  return with_sign(division.remainder, is_negative(a), scale);
}

Decimal round(Decimal value, int scale) {
  const int places = value.scale() - scale;
  if (places <= 0) return value;
  if (places > kMaxDigits) return {0, scale};
  return with_sign(Division::of(magnitude(value), kPowers[places]).rounded(), is_negative(value),
                   scale);
}

std::optional<Decimal> with_scale(Decimal value, int scale) {
  if (scale == value.scale()) return value;
  if (scale < value.scale()) {
    const Division division = Division::of(magnitude(value), kPowers[value.scale() - scale]);
    if (division.remainder != 0) return std::nullopt;
    return with_sign(division.quotient, is_negative(value), scale);
  }
  const std::optional<UInt128> padded = shifted(magnitude(value), scale - value.scale());
  if (!padded || scale > kMaxDigits) return std::nullopt;
  return with_sign(*padded, is_negative(value), scale);
}

std::optional<Decimal> with_digits(Decimal value, int precision, int scale) {
  const std::optional<Decimal> scaled = with_scale(value, scale);
  return scaled && magnitude(*scaled) < kPowers[precision] ? scaled : std::nullopt;
}

Decimal normalised(Decimal value) {
  const auto strip = [&](auto coefficient) {
    int scale = value.scale();
    for (; scale > 0 && coefficient % 10 == 0; --scale) coefficient /= 10;
    return Decimal(coefficient, scale);
  };
  return is_narrow(value) ? strip(static_cast<std::int64_t>(value.coefficient()))
                          : strip(value.coefficient());
}

double to_float(Decimal value) {
  // Where both operands are exact, the division rounds once.
  if (magnitude(value) <= std::uint64_t{1} << 53 && value.scale() <= 22) {
    return static_cast<double>(static_cast<std::int64_t>(value.coefficient())) /
           static_cast<double>(kPowers[value.scale()]);
  }
  std::array<char, 64> text{};
  char* const exponent = text.data() + 48;
  char* first = exponent;
  UInt128 rest = magnitude(value);
  do {
    *--first = static_cast<char>('0' + (rest % 10));
    rest /= 10;
  } while (rest != 0);
  *exponent = 'e';
  const char* const end = std::to_chars(exponent + 1, text.end(), -value.scale()).ptr;
  double nearest = 0;
  std::from_chars(first, end, nearest);
  return is_negative(value) ? -nearest : nearest;
}

std::optional<Decimal> from_float(double value) {
  if (!std::isfinite(value)) return std::nullopt;
  std::array<char, 32> text{};
  const char* const end =
      std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  std::uint64_t digits = 0;
  int scale = -1;
  const char* at = text.data();
  for (; *at != 'e'; ++at) {
    if (*at == '.') continue;
    digits = (digits * 10) + static_cast<std::uint64_t>(*at - '0');
    ++scale;
  }
  int exponent = 0;
  std::from_chars(at + 2, end, exponent);
  scale += at[1] == '-' ? exponent : -exponent;
  if (scale >= 0) return round(with_sign(digits, value < 0, scale), kMaxDigits);
  const std::optional<UInt128> whole = shifted(digits, -scale);
  if (!whole) return std::nullopt;
  return with_sign(*whole, value < 0, 0);
}

}  // namespace headrace::decimal
