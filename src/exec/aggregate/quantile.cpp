// Finds one place among more values than memory holds, in a few scans: a sample gives two values
// that almost surely enclose it, and few values lie between those.
#include "exec/aggregate/quantile.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "column/decimal.h"
#include "column/exact_sum.h"
#include "exec/aggregate/fold.h"
#include "exec/raw_memory.h"

namespace headrace {
namespace {

constexpr Precedes kPrecedes;

template <class T>
auto each_value(auto visit) {
  return [visit](BagItems items) {
    for (std::size_t i = 0; i < items.count; ++i)
      visit(load_bytes<T>(items.bytes.data() + (i * sizeof(T))));
  };
}

template <class T>
class RankSearch {
 public:
  RankSearch(const Bag& bag, const BatchStore& store, std::size_t rank)
      : bag_(bag), store_(store), rank_(rank), count_(bag.size()) {}

  /// The value that has `rank` others before it.
  T find(std::size_t room) {
    constexpr std::size_t kSampleSize = 1 << 14;
    while (count_ > room) {
      std::vector<T> sample = gather((count_ / std::min(room, kSampleSize)) + 1);
      std::ranges::sort(sample, kPrecedes);
      const auto size = static_cast<double>(sample.size());
      const double expected = size * static_cast<double>(rank_) / static_cast<double>(count_);
      const auto near = [&](double offset) {
        return sample[static_cast<std::size_t>(std::clamp(expected + offset, 0.0, size - 1))];
      };
      const double margin = 2 * std::sqrt(size);
      if (const std::optional<T> found = narrow(near(-margin), near(margin))) return *found;
    }
    std::vector<T> rest = gather(1);
    std::ranges::nth_element(rest, rest.begin() + rank_, kPrecedes);
    return rest[rank_];
  }

 private:
  void scan_candidates(auto visit) const {
    bag_.scan(store_, each_value<T>([&](T value) {
                if (above_ && !kPrecedes(*above_, value)) return;
                if (!below_ || kPrecedes(value, *below_)) visit(value);
              }));
  }

  /// One candidate in each `step`.
  std::vector<T> gather(std::size_t step) const {
    std::vector<T> values;
    values.reserve((count_ / step) + 1);
    std::size_t skip = 0;
    scan_candidates([&](T value) {
      if (skip-- > 0) return;
      values.push_back(value);
      skip = step - 1;
    });
    return values;
  }

  /// Keeps the candidates on the wanted one's side of both values, unless it is one of them.
  std::optional<T> narrow(T low, T high) {
    enum Band : std::uint8_t { Under, AtLow, Between, AtHigh, Over };
    std::array<std::size_t, Over + 1> counts{};
    scan_candidates([&](T value) {
      ++counts[int{!kPrecedes(value, low)} + int{kPrecedes(low, value)} +
               int{kPrecedes(low, value) && !kPrecedes(value, high)} + int{kPrecedes(high, value)}];
    });
    std::size_t band = Under;
    while (rank_ >= counts[band]) rank_ -= counts[band++];
    if (band == AtLow || band == AtHigh) return band == AtLow ? low : high;
    if (band != Under) above_ = band == Between ? low : high;
    if (band != Over) below_ = band == Between ? high : low;
    count_ = counts[band];
    return std::nullopt;
  }

  const Bag& bag_;
  const BatchStore& store_;
  // The candidates lie strictly between these bounds. The rank is among them.
  std::optional<T> above_;
  std::optional<T> below_;
  std::size_t rank_;
  std::size_t count_;
};

/// As `nth_element`, but a value's side of the pivot costs no branch.
void select_rank(std::span<std::int64_t> keys, std::size_t rank) {
  constexpr std::size_t kFewKeys = 4;
  // Ties and unlucky pivots make little progress, and the library is safe from both.
  for (int rounds = 2 * std::bit_width(keys.size()); keys.size() > kFewKeys && rounds > 0;
       --rounds) {
    const auto [low, high] = std::minmax({keys.front(), keys.back()});
    const std::int64_t pivot = std::clamp(keys[keys.size() / 2], low, high);
    std::size_t lower = 0;
    for (std::int64_t& key : keys) {
      const bool is_lower = key < pivot;
      std::swap(key, keys[lower]);
      lower += is_lower ? 1 : 0;
    }
    if (lower == 0) break;
    if (rank < lower) {
      keys = keys.first(lower);
    } else {
      keys = keys.subspan(lower);
      rank -= lower;
    }
  }
  std::ranges::nth_element(keys, keys.begin() + static_cast<std::ptrdiff_t>(rank));
}

/// Its own inverse. It turns the bits of floats into ints that compare as by `Precedes`.
std::int64_t flip_negative(std::int64_t bits) {
  return bits ^ static_cast<std::int64_t>(static_cast<std::uint64_t>(bits >> 63) >> 1);
}

template <class T>
auto key_of_value(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return flip_negative(std::bit_cast<std::int64_t>(
        std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value));
  } else {
    return value;
  }
}

template <class T>
T value_of_key(auto key) {
  if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(flip_negative(key));
  } else {
    return key;
  }
}

template <class T>
std::pair<T, T> values_in_memory(Quantile::Place place, const Bag& bag, const ValueSpace& space) {
  std::vector<decltype(key_of_value(T()))> keys(bag.size());
  auto* next = keys.data();
  bag.scan(space.store, each_value<T>([&](T value) { *next++ = key_of_value(value); }));
  const auto found = keys.begin() + static_cast<std::ptrdiff_t>(place.rank);
  if constexpr (std::is_same_v<T, Decimal>) {
    std::ranges::nth_element(keys, found, kPrecedes);
  } else {
    select_rank(keys, place.rank);
  }
  const auto after =
      place.weight.coefficient() == 0 ? found : std::min_element(found + 1, keys.end(), kPrecedes);
  return {value_of_key<T>(*found), value_of_key<T>(*after)};
}

constexpr Decimal kHalf(5, 1);

double between(double a, double b, Decimal weight) {
  if (weight == kHalf) return std::isinf(a + b) ? (a / 2) + (b / 2) : (a + b) / 2;
  const double part = decimal::to_float(weight);
  if (a == b) return a;
  return std::isfinite(b - a) ? a + (part * (b - a)) : (a * (1 - part)) + (b * part);
}

std::optional<Decimal> between(Decimal a, Decimal b, Decimal weight) {
  if (a == b) return b;
  if (weight == kHalf)
    return decimal::add(a, b).and_then([](Decimal sum) { return decimal::divide(sum, {2, 0}); });
  return decimal::subtract(b, a)
      .and_then([&](Decimal gap) { return decimal::multiply(gap, weight); })
      .and_then([&](Decimal part) { return decimal::add(a, decimal::normalised(part)); });
}

/// For whole numbers, whose result is a float or a duration.
Fault put_between_whole(Int128 a, Int128 b, Decimal weight, Column& results, Row row) {
  const Int128 one = decimal::power_of_ten(weight.scale());
  const Decimal exact((a * one) + ((b - a) * weight.coefficient()), weight.scale());
  if (results.kind() == Kind::Float) return put(results, row, decimal::to_float(exact));
  return put(results, row, static_cast<std::int64_t>(decimal::round(exact, 0).coefficient()));
}

}  // namespace

// With 17 places, the product with a count or with an int fits 38 digits.
Quantile::Quantile(cxl::AggregateSettings settings)
    : settings_(settings),
      fraction_(
          decimal::round(decimal::from_float(settings.fraction).value_or(Decimal(0, 0)), 17)) {}

Quantile::Place Quantile::place_among(std::size_t count) const {
  const Int128 one = decimal::power_of_ten(fraction_.scale());
  const Int128 exact = fraction_.coefficient() * (count - 1);
  const auto rank = static_cast<std::size_t>(exact / one);
  const Int128 rest = exact % one;
  switch (settings_.interpolation) {
    case cxl::Interpolation::Linear: return {rank, {rest, fraction_.scale()}};
    case cxl::Interpolation::Midpoint: return {rank, rest == 0 ? Decimal(0, 0) : kHalf};
    case cxl::Interpolation::Lower: return {rank};
    case cxl::Interpolation::Higher: return {rank + (rest > 0 ? 1 : 0)};
    case cxl::Interpolation::Nearest: return {rank + (2 * rest >= one ? 1 : 0)};
    case cxl::Interpolation::Discrete: break;
  }
  // The first value that has this fraction of all at or below it.
  return {
      static_cast<std::size_t>(std::max<Int128>((fraction_.coefficient() * count) - 1, 0) / one)};
}

template <class T>
Fault Quantile::put_between(Place place, std::pair<T, T> values, Column& results, Row row) {
  const auto [a, b] = values;
  if constexpr (std::is_same_v<T, std::int64_t>) {
    return put_between_whole(a, b, place.weight, results, row);
  } else {
    if constexpr (std::is_same_v<T, Decimal>) {
      // Of `uint64`s.
      if (results.kind() == Kind::Float)
        return put_between_whole(a.coefficient(), b.coefficient(), place.weight, results, row);
    }
    if (place.weight.coefficient() == 0) return put(results, row, a);
    return put(results, row, between(a, b, place.weight));
  }
}

template <class T>
std::pair<T, T> values_at(Quantile::Place place, const Bag& bag, const ValueSpace& space) {
  const std::size_t room = space.work_bytes / sizeof(T);
  if (bag.size() <= room) return values_in_memory<T>(place, bag, space);
  const T lower = RankSearch<T>(bag, space.store, place.rank).find(room);
  std::size_t up_to_lower = 0;
  std::optional<T> next;
  bag.scan(space.store, each_value<T>([&](T value) {
             if (!kPrecedes(lower, value)) {
               ++up_to_lower;
             } else if (!next || kPrecedes(value, *next)) {
               next = value;
             }
           }));
  return {lower, up_to_lower > place.rank + 1 ? lower : next.value_or(lower)};
}

template std::pair<std::int64_t, std::int64_t> values_at(Quantile::Place, const Bag&,
                                                         const ValueSpace&);
template Fault Quantile::put_between(Place, std::pair<std::int64_t, std::int64_t>, Column&, Row);
template std::pair<double, double> values_at(Quantile::Place, const Bag&, const ValueSpace&);
template Fault Quantile::put_between(Place, std::pair<double, double>, Column&, Row);
template std::pair<Decimal, Decimal> values_at(Quantile::Place, const Bag&, const ValueSpace&);
template Fault Quantile::put_between(Place, std::pair<Decimal, Decimal>, Column&, Row);

}  // namespace headrace
