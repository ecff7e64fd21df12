// Exact quantiles: which of a group's sorted values make one, and how to find those in a bag.
#pragma once

#include <utility>

#include "cxl/calls.h"
#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/bag.h"

namespace headrace {

/// T is int64_t, double or Decimal throughout.
class Quantile {
 public:
  /// How many values come before the one that it takes, and how far it lies towards the next.
  struct Place {
    std::size_t rank = 0;
    Decimal weight = {0, 0};
  };

  explicit Quantile(cxl::AggregateSettings settings);

  /// `count` is above 0.
  Place place_among(std::size_t count) const;
  /// Writes the quantile, given the value at its place and, if that has a weight, the next.
  template <class T>
  static Fault put_between(Place place, std::pair<T, T> values, Column& results, Row row);

 private:
  cxl::AggregateSettings settings_;
  Decimal fraction_;
};

/// The two values for `put_between`. The bag's items are the bytes of T. It
/// stays within `ValueSpace::work_bytes` however large that is.
template <class T>
std::pair<T, T> values_at(Quantile::Place place, const Bag& bag, const ValueSpace& space);

/// Tells apart values that are equal but written differently, so that the same one is always found.
struct Precedes {
  bool operator()(std::int64_t a, std::int64_t b) const { return a < b; }
  bool operator()(double a, double b) const {
    if (a < b || a > b) return a < b;
    return a == b ? __builtin_signbit(a) != 0 && __builtin_signbit(b) == 0
                  : __builtin_isnan(a) == 0;
  }
  bool operator()(Decimal a, Decimal b) const {
    const std::weak_ordering order = a <=> b;
    return order == 0 ? a.scale() < b.scale() : order < 0;
  }
};

}  // namespace headrace
