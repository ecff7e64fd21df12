// Conversions to what other systems have as types: ints of fewer bits, and decimals of one scale.
#include <cmath>

#include "column/decimal.h"
#include "column/print.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

using Int = std::int64_t;

std::optional<Int> try_range(Int value, Int low, Int high) {
  return low <= value && value <= high ? std::optional(value) : std::nullopt;
}

Checked<Int> to_range(Int value, Int low, Int high) {
  if (try_range(value, low, high)) return value;
  return failure("{} is not in the range from {} to {}", value, low, high);
}

struct Digits {
  int precision;
  int scale;

  std::optional<Decimal> fit(Decimal value) const {
    const std::optional<Decimal> fixed = decimal::with_scale(decimal::round(value, scale), scale);
    const Int128 bound = decimal::power_of_ten(precision);
    return fixed && -bound < fixed->coefficient() && fixed->coefficient() < bound ? fixed
                                                                                  : std::nullopt;
  }

  std::optional<Decimal> fit(double value) const {
    const double units = std::nearbyint(value * static_cast<double>(decimal::power_of_ten(scale)));
    // This bound only makes the conversion safe, and NaN fails it too.
    if (!(std::abs(units) <= 1e38)) return std::nullopt;
    return fit(Decimal(static_cast<Int128>(units), scale));
  }
};

Digits digits_of(const CallSite& call) {
  expect_arguments(call, 2, 2);
  const auto count = [&](std::size_t index, Int least, Int most) {
    const Value* const written = literal_argument(call, index, Kind::Int);
    if (written == nullptr || !try_range(written->as<Int>(), least, most)) {
      reject(call, call.args[index]->span,
             formatted("this must be written as a number from {} to {}", least, most));
    }
    return static_cast<int>(written->as<Int>());
  };
  const int precision = count(1, 1, Decimal::kMaxDigits);
  return {precision, count(2, 0, precision)};
}

template <class T, bool kStrict>
Overload fixed(Digits digits) {
  using Result = std::conditional_t<kStrict, Checked<Decimal>, std::optional<Decimal>>;
  return each_row([digits](T value, Int /*precision*/, Int /*scale*/) -> Result {
           if constexpr (kStrict) {
             if (const std::optional<Decimal> fitted = digits.fit(value)) return *fitted;
             return failure("{} does not fit a decimal of {} with {} after the point",
                            to_text(Value(value)), counted(digits.precision, "digit"),
                            digits.scale);
           } else {
             return digits.fit(value);
           }
         })
      .with_scale(digits.scale);
}

template <bool kStrict>
BoundFunction bind_fixed(const CallSite& call) {
  const Digits digits = digits_of(call);
  return choose(call, {fixed<Decimal, kStrict>(digits), fixed<double, kStrict>(digits)});
}

constexpr std::string_view kSizedTypeTopic = "Conversions";
constexpr std::string_view kSizedOrNull = "The same, but null where that would fail the row.";

constexpr auto kSizedTypeFunctions = std::to_array<Function>({
    {"to_range", kSizedTypeTopic, "int.to_range(low: int, high: int) -> int",
     "Itself. It fails the row if it is below `low` or above `high`.", "200.to_range(0, 255)",
     "200", forms<to_range>},
    {"try_range", kSizedTypeTopic, "int.try_range(low: int, high: int) -> int", kSizedOrNull,
     "300.try_range(0, 255)", "null", forms<try_range>},
    {"to_fixed", kSizedTypeTopic, "number.to_fixed(precision: int, scale: int) -> decimal",
     "With exactly `scale` places, rounded half to even. It fails the row if it then has more than "
     "`precision` digits.",
     "7.to_fixed(5, 2)", R"("7.00")", bind_fixed<true>},
    {"try_fixed", kSizedTypeTopic, "number.try_fixed(precision: int, scale: int) -> decimal",
     kSizedOrNull, "1000.try_fixed(5, 2)", "null", bind_fixed<false>},
});

}  // namespace

std::span<const Function> sized_type_functions() { return kSizedTypeFunctions; }

}  // namespace headrace::cxl
