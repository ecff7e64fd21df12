#pragma once

#include <compare>
#include <type_traits>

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

}  // namespace headrace
