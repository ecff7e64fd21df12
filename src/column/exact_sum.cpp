#include "column/exact_sum.h"

#include <array>
#include <cstdlib>

#include "column/codec.h"
#include "column/decimal.h"

namespace headrace {
namespace {

constexpr int kDigitBits = 32;
constexpr std::int64_t kDigitMask = 0xFFFF'FFFF;
constexpr int kDigitsIn128 = 4;
/// Each addition moves a word by less than 2^33.
constexpr std::uint32_t kMaxUnsettled = 1U << 29;

/// Leaves each digit between 0 and 2^32, and returns the carry out of the last.
std::int64_t carry_through(std::vector<std::int64_t>& digits) {
  std::int64_t carry = 0;
  for (std::int64_t& digit : digits) {
    digit += carry;
    carry = digit >> kDigitBits;
    digit &= kDigitMask;
  }
  return carry;
}

void negate(std::vector<std::int64_t>& digits) {
  for (std::int64_t& digit : digits) digit = -digit;
}

WideNumber wide(Int128 value, int exponent = 0) {
  WideNumber number;
  number.add(value, exponent);
  return number;
}

WideNumber times_power_of_ten(WideNumber number, int places) {
  for (; places > 0; places -= Decimal::kMaxDigits) {
    number = number.times(wide(decimal::power_of_ten(std::min(places, Decimal::kMaxDigits))));
  }
  return number;
}

bool fits_decimal(Int128 coefficient) {
  const Int128 limit = decimal::power_of_ten(Decimal::kMaxDigits);
  return coefficient > -limit && coefficient < limit;
}

std::optional<Decimal> as_decimal(const WideNumber& coefficient, int scale) {
  const std::optional<Int128> whole = coefficient.to_integer();
  if (!whole || !fits_decimal(*whole) || scale > Decimal::kMaxDigits) return std::nullopt;
  return Decimal(*whole, scale);
}

template <class T>
T decode_raw(const char*& in) {
  T value;
  std::memcpy(&value, std::exchange(in, in + sizeof value), sizeof value);
  return value;
}

}  // namespace

/// The top four digits, with the lowest bit set if any below them is: enough to round right.
struct WideNumber::Leading {
  UInt128 bits = 0;
  int exponent = 0;
  bool negative = false;
};

void WideNumber::cover(int first, int end) {
  if (digits_.empty()) first_ = first;
  if (first < first_) {
    digits_.insert(digits_.begin(), first_ - first, 0);
    first_ = first;
  }
  if (end - first_ > std::ssize(digits_)) digits_.resize(end - first_);
}

void WideNumber::add(Int128 value, int exponent) {
  if (value == 0) return;
  const int first = exponent >> 5;
  const int shift = exponent & (kDigitBits - 1);
  if (first < first_ || first + kDigitsIn128 - first_ >= std::ssize(digits_)) {
    cover(first, first + kDigitsIn128 + 1);
  }
  std::int64_t* const digits = &digits_[first - first_];
  std::int64_t carry = 0;
#pragma GCC unroll 4
  for (int i = 0; i < kDigitsIn128; ++i) {
    // The top quarter keeps the sign.
    const auto bits = static_cast<std::int64_t>(value >> (i * kDigitBits));
    const std::int64_t moved = (i + 1 < kDigitsIn128 ? bits & kDigitMask : bits) << shift;
    digits[i] += (moved & kDigitMask) + carry;
    carry = moved >> kDigitBits;
  }
  digits[kDigitsIn128] += carry;
  if (++unsettled_ >= kMaxUnsettled) settle();
}

void WideNumber::add(const WideNumber& other) {
  if (other.digits_.empty()) return;
  cover(other.first_, other.first_ + static_cast<int>(other.digits_.size()));
  std::int64_t* digit = &digits_[other.first_ - first_];
  for (const std::int64_t more : other.digits_) *digit++ += more;
  unsettled_ += other.unsettled_ + 1;
  if (unsettled_ >= kMaxUnsettled) settle();
}

void WideNumber::settle() {
  digits_.push_back(carry_through(digits_));
  if (digits_.back() < 0) {
    negate(digits_);
    carry_through(digits_);
    negate(digits_);
  }
  while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
  unsettled_ = 0;
}

WideNumber WideNumber::settled() const {
  WideNumber copy = *this;
  copy.settle();
  return copy;
}

WideNumber WideNumber::times(const WideNumber& other) const {
  const WideNumber a = settled();
  const WideNumber b = other.settled();
  WideNumber product;
  for (int i = 0; i < std::ssize(a.digits_); ++i) {
    for (int j = 0; j < std::ssize(b.digits_); ++j) {
      product.add(Int128{a.digits_[i]} * b.digits_[j], (a.first_ + i + b.first_ + j) * kDigitBits);
    }
  }
  return product;
}

std::uint32_t WideNumber::divide(std::uint32_t divisor) {
  settle();
  cover(0, 0);
  Int128 remainder = 0;
  for (std::size_t i = digits_.size(); i-- > 0;) {
    const Int128 dividend = (remainder << kDigitBits) + digits_[i];
    digits_[i] = static_cast<std::int64_t>(dividend / divisor);
    remainder = dividend % divisor;
  }
  return static_cast<std::uint32_t>(remainder < 0 ? -remainder : remainder);
}

WideNumber::Leading WideNumber::leading() const {
  const WideNumber number = settled();
  const auto& digits = number.digits_;
  if (digits.empty()) return {};
  const int lowest = std::max(0, static_cast<int>(digits.size()) - kDigitsIn128);
  Leading top{0, (number.first_ + lowest) * kDigitBits, digits.back() < 0};
  for (int i = static_cast<int>(digits.size()); i-- > lowest;) {
    top.bits = (top.bits << kDigitBits) | static_cast<UInt128>(std::abs(digits[i]));
  }
  const auto is_set = [](std::int64_t digit) { return digit != 0; };
  if (std::any_of(digits.begin(), digits.begin() + lowest, is_set)) top.bits |= 1;
  return top;
}

double WideNumber::rounded() const {
  const Leading top = leading();
  const double magnitude = std::ldexp(static_cast<double>(top.bits), top.exponent);
  return top.negative ? -magnitude : magnitude;
}

int WideNumber::sign() const {
  const Leading top = leading();
  if (top.bits == 0) return 0;
  return top.negative ? -1 : 1;
}

double WideNumber::rounded_quotient(const WideNumber& divisor) const {
  return nearest_to_quotient(divisor, false);
}

double WideNumber::rounded_root_of_quotient(const WideNumber& divisor) const {
  return nearest_to_quotient(divisor, true);
}

/// The leading digits give an estimate that is at most a few floats off. Exact comparisons with the
/// midpoints between floats then correct it.
double WideNumber::nearest_to_quotient(const WideNumber& divisor, bool takes_root) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Leading a = leading();
  const Leading b = divisor.leading();
  if (a.bits == 0) return 0;
  const bool negative = a.negative != b.negative;

  const auto rounds_above = [&](double magnitude) {
    const FloatParts parts(magnitude);
    const Int128 midpoint = (2 * Int128{parts.mantissa}) + 1;
    const Int128 power = takes_root ? midpoint * midpoint : midpoint;
    WideNumber bound;
    bound.add(negative ? power : -power, (parts.exponent - 1) * (takes_root ? 2 : 1));
    WideNumber excess = bound.times(divisor);
    excess.add(*this);
    const int side = a.negative ? -excess.sign() : excess.sign();
    return side > 0 || (side == 0 && parts.mantissa % 2 != 0);
  };

  const double ratio = static_cast<double>(a.bits) / static_cast<double>(b.bits);
  // It counts whole digits, so it is even.
  const int exponent = a.exponent - b.exponent;
  const double estimate =
      takes_root ? std::ldexp(std::sqrt(ratio), exponent / 2) : std::ldexp(ratio, exponent);
  double nearest = estimate;
  while (nearest < kInfinity && rounds_above(nearest)) nearest = std::nextafter(nearest, kInfinity);
  if (nearest == estimate) {
    while (nearest > 0 && !rounds_above(std::nextafter(nearest, 0.0))) {
      nearest = std::nextafter(nearest, 0.0);
    }
  }
  return negative ? -nearest : nearest;
}

std::optional<Int128> WideNumber::to_integer() const {
  const Leading top = leading();
  if (top.exponent >= 127 || top.bits >> (127 - top.exponent) != 0) return std::nullopt;
  const auto magnitude = static_cast<Int128>(top.bits << top.exponent);
  return top.negative ? -magnitude : magnitude;
}

void WideNumber::encode(ByteWriter& out) const {
  out.append_raw(first_);
  out.append_raw(unsettled_);
  encode_text(
      {reinterpret_cast<const char*>(digits_.data()), digits_.size() * sizeof(std::int64_t)}, out);
}

WideNumber WideNumber::decode(const char*& in) {
  WideNumber number;
  number.first_ = decode_raw<int>(in);
  number.unsettled_ = decode_raw<std::uint32_t>(in);
  number.digits_.resize(read_varint(in) / sizeof(std::int64_t));
  for (std::int64_t& digit : number.digits_) digit = decode_raw<std::int64_t>(in);
  return number;
}

void ExactSum::widen(Kind kind) {
  static constexpr std::array kWidening = {Kind::Null, Kind::Int, Kind::Decimal, Kind::Float,
                                           Kind::Any};
  if (kind == kind_) return;
  if (std::ranges::find(kWidening, kind) > std::ranges::find(kWidening, kind_)) kind_ = kind;
}

void ExactSum::add_scaled(const WideNumber& value, int scale) {
  if (scale < scale_) return scaled_.add(times_power_of_ten(value, scale_ - scale));
  scaled_ = times_power_of_ten(std::move(scaled_), scale - scale_);
  scale_ = scale;
  scaled_.add(value);
}

void ExactSum::add_scaled(Int128 value, int exponent, int scale, Kind kind) {
  widen(kind);
  if (scale == scale_) return scaled_.add(value, exponent);
  add_scaled(wide(value, exponent), scale);
}

void ExactSum::add(double term) {
  if (!std::isfinite(term)) non_finite_ += std::exchange(term, 0);
  const FloatParts parts(term);
  add_scaled(parts.mantissa, parts.exponent, 0, Kind::Float);
}

void ExactSum::add(Int128 term) { add_scaled(term, 0, 0, Kind::Int); }

void ExactSum::add(Decimal term) { add_scaled(term.coefficient(), 0, term.scale(), Kind::Decimal); }

void ExactSum::add(const Value& term) {
  switch (term.kind()) {
    case Kind::Null: return;
    case Kind::Int: return add(term.as<std::int64_t>());
    case Kind::Float: return add(term.as<double>());
    case Kind::Decimal: return add(term.as<Decimal>());
    default: return widen(Kind::Any);
  }
}

void ExactSum::add(const ExactSum& other) {
  widen(other.kind_);
  non_finite_ += other.non_finite_;
  add_scaled(other.scaled_, other.scale_);
}

void ExactSum::add_square(double term) {
  if (!std::isfinite(term)) return add(term * term);
  const FloatParts parts(term);
  add_scaled(Int128{parts.mantissa} * parts.mantissa, 2 * parts.exponent, 0, Kind::Float);
}

void ExactSum::add_square(Decimal term) {
  Int128 square = 0;
  if (__builtin_mul_overflow(term.coefficient(), term.coefficient(), &square)) {
    return add(of(term).times(of(term)));
  }
  add_scaled(square, 0, 2 * term.scale(), Kind::Decimal);
}

void ExactSum::add_square(const Value& term) {
  switch (term.kind()) {
    case Kind::Int: return add_square(term.as<std::int64_t>());
    case Kind::Float: return add_square(term.as<double>());
    case Kind::Decimal: return add_square(term.as<Decimal>());
    default: return add(term);
  }
}

ExactSum ExactSum::times(const ExactSum& other) const {
  ExactSum product;
  product.scaled_ = scaled_.times(other.scaled_);
  product.scale_ = scale_ + other.scale_;
  product.kind_ = kind_;
  product.widen(other.kind_);
  if (non_finite_ != 0 || other.non_finite_ != 0) {
    product.non_finite_ = non_finite_or_sign() * other.non_finite_or_sign();
  }
  return product;
}

double ExactSum::non_finite_or_sign() const {
  return non_finite_ != 0 ? non_finite_ : scaled_.sign();
}

double ExactSum::to_float() const {
  if (non_finite_ != 0) return with_one_nan(non_finite_);
  if (scale_ == 0) return scaled_.rounded();
  return scaled_.rounded_quotient(times_power_of_ten(wide(1), scale_));
}

double ExactSum::divided_by(const ExactSum& divisor) const {
  if (non_finite_ != 0 || divisor.non_finite_ != 0) {
    return with_one_nan(non_finite_or_sign() / divisor.non_finite_or_sign());
  }
  return times_power_of_ten(scaled_, divisor.scale_)
      .rounded_quotient(times_power_of_ten(divisor.scaled_, scale_));
}

double ExactSum::root_of_quotient(Int128 divisor) const {
  if (non_finite_ != 0) return with_one_nan(std::sqrt(non_finite_));
  return scaled_.rounded_root_of_quotient(times_power_of_ten(wide(divisor), scale_));
}

std::optional<std::int64_t> ExactSum::to_int() const {
  const std::optional<Int128> whole = scaled_.to_integer();
  if (!whole || *whole != static_cast<std::int64_t>(*whole)) return std::nullopt;
  return static_cast<std::int64_t>(*whole);
}

std::optional<Decimal> ExactSum::to_decimal() const { return as_decimal(scaled_, scale_); }

std::optional<Decimal> ExactSum::to_rounded_decimal() const {
  if (const std::optional<Decimal> exact = to_decimal()) return exact;
  const int away_from_zero = scaled_.sign();
  WideNumber kept = scaled_;
  bool more_dropped = false;
  for (int scale = scale_ - 1; scale >= 0; --scale) {
    const std::uint32_t dropped = kept.divide(10);
    WideNumber rounded = kept;
    if (dropped > 5 || (dropped == 5 && (more_dropped || WideNumber(kept).divide(2) == 1))) {
      rounded.add(away_from_zero);
    }
    if (const std::optional<Decimal> fitted = as_decimal(rounded, scale)) return fitted;
    more_dropped = more_dropped || dropped != 0;
  }
  return std::nullopt;
}

void ExactSum::encode(ByteWriter& out) const {
  scaled_.encode(out);
  out.append_raw(non_finite_);
  out.append_raw(scale_);
  out.append_raw(kind_);
}

ExactSum ExactSum::decode(const char*& in) {
  ExactSum sum;
  sum.scaled_ = WideNumber::decode(in);
  sum.non_finite_ = decode_raw<double>(in);
  sum.scale_ = decode_raw<int>(in);
  sum.kind_ = decode_raw<Kind>(in);
  return sum;
}

bool QuickDecimalSum::fits() const { return fits_decimal(value.coefficient()); }

bool QuickDecimalSum::try_add_rescaled(Decimal term) {
  const auto [coarse, fine] =
      term.scale() < value.scale() ? std::pair(term, value) : std::pair(value, term);
  const Int128 factor = decimal::power_of_ten(fine.scale() - coarse.scale());
  Int128 sum = 0;
  if (__builtin_mul_overflow(coarse.coefficient(), factor, &sum) ||
      __builtin_add_overflow(sum, fine.coefficient(), &sum)) {
    return false;
  }
  value = {sum, fine.scale()};
  return true;
}

}  // namespace headrace
