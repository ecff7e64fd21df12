// A binary number with as many digits as it needs, on either side of the point.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/buffer.h"
#include "column/type.h"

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

}  // namespace headrace
