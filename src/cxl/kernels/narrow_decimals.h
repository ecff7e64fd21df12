// Decimals whose coefficients fit 64 bits, as most do, computed without a call. Where one of these
// gives up, `column/decimal.h` has the general case, with the same results.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>

#include "column/decimal.h"
#include "column/type.h"

namespace headrace::cxl::narrow {

inline constexpr auto kPowersOfTen = decimal::powers_of_ten<std::int64_t, 19>();

[[gnu::always_inline]] inline bool load(const Decimal& value, std::int64_t& coefficient) {
  coefficient = static_cast<std::int64_t>(value.coefficient());
  return static_cast<std::int64_t>(value.coefficient() >> 64) == coefficient >> 63;
}

/// The coefficients of both at the larger scale.
[[gnu::always_inline]] inline bool load_aligned(const Decimal& a, const Decimal& b, std::int64_t& x,
                                                std::int64_t& y) {
  if (!load(a, x) || !load(b, y)) return false;
  const int places = a.scale() - b.scale();
  if (places == 0) return true;
  if (std::abs(places) >= std::ssize(kPowersOfTen)) return false;
  if (places > 0) return !__builtin_mul_overflow(y, kPowersOfTen[places], &y);
  return !__builtin_mul_overflow(x, kPowersOfTen[-places], &x);
}

template <bool kSubtracts>
[[gnu::always_inline]] inline bool add(const Decimal& a, const Decimal& b, Decimal& result) {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t sum = 0;
  if (!load_aligned(a, b, x, y)) return false;
  // A zero does not lend its scale to the sum.
  if (a.scale() != b.scale() && (x == 0 || y == 0)) return false;
  if (kSubtracts ? __builtin_sub_overflow(x, y, &sum) : __builtin_add_overflow(x, y, &sum))
    return false;
  result = {sum, a.scale() > b.scale() ? a.scale() : b.scale()};
  return true;
}

[[gnu::always_inline]] inline bool multiply(const Decimal& a, const Decimal& b, Decimal& result) {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t product = 0;
  const int scale = a.scale() + b.scale();
  if (!load(a, x) || !load(b, y) || scale > Decimal::kMaxDigits ||
      __builtin_mul_overflow(x, y, &product))
    return false;
  result = {product, product == 0 ? 0 : scale};
  return true;
}

/// `test` is such as `std::less`.
template <class Test>
[[gnu::always_inline]] inline bool compare(const Decimal& a, const Decimal& b, Test test) {
  std::int64_t x = 0;
  std::int64_t y = 0;
  return load_aligned(a, b, x, y) ? test(x, y) : test(a, b);
}

}  // namespace headrace::cxl::narrow
