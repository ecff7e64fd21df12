#include "exec/aggregate/exact_sum.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "column/decimal.h"
#include "exec/aggregate/saved.h"

namespace headrace {
namespace {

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

}  // namespace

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
  sum.non_finite_ = load<double>(in);
  sum.scale_ = load<int>(in);
  sum.kind_ = load<Kind>(in);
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
