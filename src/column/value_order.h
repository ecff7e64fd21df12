#pragma once

#include <compare>
#include <type_traits>
#include <vector>

#include "column/value.h"

namespace headrace {

/// The order of `compare`, for values as a column holds them.
template <class T>
std::weak_ordering order_of(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Value>) {
    return compare(a, b);
  } else {
    return a <=> b;
  }
}

/// The decimal that a float equals in `compare`: its shortest digits, or from 2^53 on all of them.
/// Where there is none, no int or decimal rounds to that float, and any value will do.
Decimal equal_decimal(double value);

/// The entries by key, which is how `compare` sees a map.
std::vector<const Value::Map::value_type*> sorted_entries(const Value::Map& map);

}  // namespace headrace
