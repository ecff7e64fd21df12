// Exact sums of the terms of one batch, in plain additions that need no check.
//
// A look at all the terms first shows whether that is safe. `add` then takes terms in any sequence
// and grouping, and `terms` gives numbers whose sum is a partial's exact total. A partial less an
// earlier state of itself is exact too.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "column/column.h"

namespace headrace {

/// Cuts each float in two at one power of two (Rump, Ogita and Oishi's extraction). If the terms'
/// exponents are near enough, neither the high parts nor the low ones round when they are added.
class FloatBatchSum {
 public:
  struct Partial {
    double high = 0;
    double low = 0;

    Partial operator-(Partial other) const { return {high - other.high, low - other.low}; }
  };

  static std::optional<FloatBatchSum> of(const Column& column) {
    constexpr int kFractionBits = 52;
    constexpr int kNotFinite = 0x7FF;
    // The exponents. Zero less one wraps round, and so is never least.
    std::int16_t most = 0;
    std::int16_t least = INT16_MAX;
    for (const double term : column.values<double>()) {
      const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(term) << 1;
      most = std::max(most, static_cast<std::int16_t>(magnitude >> 53));
      least = std::min(least, static_cast<std::int16_t>((magnitude - 1) >> 53));
    }
    const int count_bits = std::bit_width(column.size() | 2);
    const int cut = most + 1 + count_bits;
    if (most - least > kFractionBits + 1 - (2 * count_bits) || cut >= kNotFinite)
      return std::nullopt;
    // One and a half times that power, so that adding any term leaves its exponent.
    return FloatBatchSum(
        std::bit_cast<double>(static_cast<std::uint64_t>((2 * cut) + 1) << (kFractionBits - 1)));
  }

  void add(Partial& partial, double term) const {
    const double high = (term + shifter_) - shifter_;
    partial = {partial.high + high, partial.low + (term - high)};
  }
  static std::array<double, 2> terms(Partial partial) { return {partial.high, partial.low}; }

 private:
  explicit FloatBatchSum(double shifter) : shifter_(shifter) {}

  double shifter_;
};

/// For ints so small that their total fits 64 bits.
class IntBatchSum {
 public:
  using Partial = std::int64_t;

  static std::optional<IntBatchSum> of(const Column& column) {
    std::uint64_t magnitudes = 0;
    for (const std::int64_t term : column.values<std::int64_t>()) magnitudes |= term ^ (term >> 63);
    return std::bit_width(magnitudes) + std::bit_width(column.size()) < 64
               ? std::optional(IntBatchSum())
               : std::nullopt;
  }

  static void add(Partial& partial, std::int64_t term) { partial += term; }
  static std::array<std::int64_t, 1> terms(Partial partial) { return {partial}; }
};

/// For decimals of one scale, so small that their total fits 64 bits.
class DecimalBatchSum {
 public:
  using Partial = std::int64_t;

  static std::optional<DecimalBatchSum> of(const Column& column) {
    const std::span<const Decimal> values = column.values<Decimal>();
    const std::uint8_t* const nulls = column.null_mask();
    std::uint64_t magnitudes = 0;
    std::uint64_t wide = 0;
    int any_scale = 0;
    int all_scales = -1;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (nulls != nullptr && nulls[row] != 0) continue;
      const auto low = static_cast<std::int64_t>(values[row].coefficient());
      magnitudes |= low ^ (low >> 63);
      wide |= static_cast<std::int64_t>(values[row].coefficient() >> 64) ^ (low >> 63);
      any_scale |= values[row].scale();
      all_scales &= values[row].scale();
    }
    const bool fits = wide == 0 && std::bit_width(magnitudes) + std::bit_width(values.size()) < 64;
    return fits && any_scale == all_scales ? std::optional(DecimalBatchSum(any_scale))
                                           : std::nullopt;
  }

  static void add(Partial& partial, const Decimal& term) {
    partial += static_cast<std::int64_t>(term.coefficient());
  }
  std::array<Decimal, 1> terms(Partial partial) const { return {Decimal(partial, scale_)}; }

 private:
  explicit DecimalBatchSum(int scale) : scale_(scale) {}

  int scale_;
};

}  // namespace headrace
