#include "exec/aggregate/batch_sums.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "column/exact_sum.h"

namespace headrace {
namespace {

TEST(BatchSum, FloatsAreExactOrRefused) {
  std::mt19937_64 random(1);
  int taken = 0;
  for (int round = 0; round < 600; ++round) {
    const int lowest = std::array{-1100, -1040, -30, 960}[round % 4];
    const int spread = 1 + static_cast<int>(random() % 60);
    Column terms = Column::allocate(Kind::Float, std::size_t{1} << (random() % 10));
    for (double& term : terms.mutable_values<double>()) {
      // Full mantissas at both ends of the range, and one sign, strain the bounds most.
      const double mantissa = static_cast<double>(random() >> 11 | 1U) * 0x1p-53;
      term = std::ldexp(round % 3 == 0 && random() % 2 == 0 ? -1 - mantissa : 1 + mantissa,
                        lowest + (random() % 2 == 0 ? 0 : spread));
    }
    const std::optional<FloatBatchSum> sum = FloatBatchSum::of(terms);
    if (!sum) continue;
    ++taken;
    FloatBatchSum::Partial partial;
    ExactSum error;
    for (const double term : terms.values<double>()) {
      sum->add(partial, term);
      error.add(-term);
    }
    for (const double term : FloatBatchSum::terms(partial)) error.add(term);
    ASSERT_TRUE(error.is_zero()) << "round " << round;
  }
  EXPECT_GT(taken, 300);
  for (const double term : {std::numeric_limits<double>::infinity(), std::nan(""), 1e308})
    EXPECT_FALSE(FloatBatchSum::of(Column::constant(Kind::Float, Value(term), 4)));
}

TEST(BatchSum, DecimalsNeedOneScaleAndRoom) {
  const auto takes = [](Decimal a, Decimal b) {
    return DecimalBatchSum::of(Column::of(Kind::Decimal, std::vector{Value(a), Value(), Value(b)}))
        .has_value();
  };
  EXPECT_TRUE(takes({-150, 2}, {Int128{1} << 60, 2}));
  EXPECT_FALSE(takes({-150, 2}, {15, 1}));
  EXPECT_FALSE(takes({Int128{1} << 62, 2}, {Int128{1} << 62, 2}));
  EXPECT_FALSE(takes({1, 2}, {Int128{1} << 64, 2}));
}

}  // namespace
}  // namespace headrace
