// What `median` and `count_distinct` make of a bag. Both drain it, and
// stay within `ValueSpace::work_bytes` however large it is.
#pragma once

#include <cstdint>
#include <utility>

#include "exec/aggregate/bag.h"

namespace headrace {

/// The two middle values, which are one and the same if the count is odd. The bag is not empty, and
/// T is int64_t, double or Decimal.
template <class T>
std::pair<T, T> middle_values(Bag& bag, const Bag::Layout& layout);

std::int64_t count_distinct(Bag& bag, const Bag::Layout& layout);
/// One of each of the values.
Column distinct_values(const Column& values);

}  // namespace headrace
