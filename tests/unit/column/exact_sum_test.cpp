#include "column/exact_sum.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "column/decimal.h"

namespace headrace {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double sum_of(std::initializer_list<double> terms) {
  ExactSum sum;
  for (const double term : terms) sum.add(term);
  return sum.to_float();
}

TEST(ExactSum, RoundsOnceWithTiesToEven) {
  EXPECT_EQ(sum_of({1, 0x1p-53}), 1);
  EXPECT_EQ(sum_of({1, 0x1p-53, 0x1p-1074}), 1 + 0x1p-52);
  EXPECT_EQ(sum_of({-1, -0x1p-52, -0x1p-53}), -1 - 0x1p-51);
}

TEST(ExactSum, OnlyTheTotalCanOverflow) {
  EXPECT_EQ(sum_of({kLargest, kLargest, -kLargest}), kLargest);
  EXPECT_EQ(sum_of({-kLargest, -kLargest}), -kInfinity);
  EXPECT_EQ(sum_of({kInfinity, -kLargest, -kLargest}), kInfinity);
  EXPECT_TRUE(std::isnan(sum_of({kInfinity, 1, -kInfinity})));
}

TEST(ExactSum, RoundsADecimalOnlyWhenAsked) {
  ExactSum sum = ExactSum::of(Decimal(decimal::power_of_ten(37), 0));
  sum.add(Decimal(15, 1));
  EXPECT_FALSE(sum.to_decimal());
  EXPECT_TRUE(sum.to_rounded_decimal() == Decimal(decimal::power_of_ten(37) + 2, 0));
}

TEST(QuickFloatSum, RefusesWhatItWouldLose) {
  QuickFloatSum sum;
  EXPECT_TRUE(sum.try_add(1e100) && sum.try_add(1));
  EXPECT_FALSE(sum.try_add(1e-100));
  EXPECT_FALSE(sum.try_add(kInfinity));
  EXPECT_TRUE(sum.try_add(-1e100));
  EXPECT_EQ(sum.rounded(), 1);
}

}  // namespace
}  // namespace headrace
