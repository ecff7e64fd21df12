// Calls that span rows. The checker lifts each out of its expression and leaves a column in its
// place, which an Aggregate or a window fills.
#pragma once

#include <cstdint>
#include <vector>

#include "cxl/expr.h"

namespace headrace::cxl {

enum class AggregateFunction : std::uint8_t {
  Count,  ///< Of rows, without an argument; of values that are not null, with one.
  Sum,
  Avg,
  Min,
  Max,
  Collect,
  WeightedAvg,  ///< Both arguments have one kind.
  CountDistinct,
  Median,
  Stddev,
  First,
  Last,
};

struct AggregateCall {
  AggregateFunction function{};
  std::vector<ExprPtr> args;
  Field result;  ///< Named as the call was written: "sum(amount)".
  Span span;
};

enum class WindowFunction : std::uint8_t {
  Count,
  Sum,
  Avg,
  Min,
  Max,
  Collect,
  Distinct,
  Any,
  Every,
  CumulativeSum,
  RowNumber,
  Rank,
  DenseRank,
  FirstValue,
  LastValue,
  Shift,  ///< `lag` and `lead`.
};

struct WindowCall {
  WindowFunction function{};
  std::vector<ExprPtr> args;  ///< None or one. They read only the node's input.
  std::int64_t offset = 0;    ///< For Shift: negative looks back.
  Field result;
  Span span;
};

}  // namespace headrace::cxl
