#include "exec/aggregate/wide_number.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "exec/aggregate/saved.h"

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
  save_items(digits_, out);
}

WideNumber WideNumber::decode(const char*& in) {
  WideNumber number;
  number.first_ = load<int>(in);
  number.unsettled_ = load<std::uint32_t>(in);
  load_items(in, number.digits_);
  return number;
}

}  // namespace headrace
