#include "exec/join/as_of_index.h"

#include <cmath>
#include <limits>

#include "column/calendar.h"
#include "column/decimal.h"
#include "exec/join/join_index.h"

namespace headrace {
namespace {

// How far `later` lies after `earlier`, in a type that holds it exactly. Times give nanoseconds.

Int128 gap(std::int64_t earlier, std::int64_t later) { return Int128{later} - earlier; }
Int128 gap(Date earlier, Date later) {
  return gap(earlier.days, later.days) * kSecondsPerDay * kNanosPerSecond;
}
Int128 gap(DateTime earlier, DateTime later) {
  return (gap(earlier.seconds, later.seconds) * kNanosPerSecond) + later.nanos - earlier.nanos;
}
double gap(double earlier, double later) { return earlier == later ? 0 : later - earlier; }

/// One that has too many digits is farther than any other.
struct DecimalGap {
  std::optional<Decimal> exact;
  bool operator<=(const DecimalGap& other) const {
    return !other.exact || (exact && !(*other.exact < *exact));
  }
};
DecimalGap gap(Decimal earlier, Decimal later) { return {decimal::subtract(later, earlier)}; }

template <class T>
constexpr bool kHasGaps = AnyOf<T, std::int64_t, Date, DateTime, double, Decimal>;

template <class T>
auto widest_gap(const Value& tolerance) {
  if constexpr (std::is_same_v<T, Decimal>) {
    return DecimalGap{tolerance.as<Decimal>()};
  } else if constexpr (std::is_same_v<T, double>) {
    return tolerance.as<double>();
  } else {
    return Int128{tolerance.as<std::int64_t>()};
  }
}

}  // namespace

AsOfIndex::AsOfIndex(const AsOf& as_of, cxl::Op op, const Column& times, std::vector<Row> slots,
                     std::vector<Row> starts, Run* run)
    : as_of_(as_of),
      allows_equal_(op == cxl::Op::GreaterOrEqual || op == cxl::Op::LessOrEqual),
      slots_(std::move(slots)),
      starts_(std::move(starts)) {
  constexpr std::size_t kParts = 16;
  const std::size_t keys = starts_.size() - 1;
  visit_kind(times.kind(), [&]<class T>(std::type_identity<T>) {
    const auto is_earlier = [values = times.values<T>().data()](Row a, Row b) {
      return less(values[a], values[b]);
    };
    parallel_for(run, kParts, [&](std::size_t part) {
      for (std::size_t key = keys * part / kParts; key < keys * (part + 1) / kParts; ++key) {
        const auto rows = std::span(slots_).first(starts_[key + 1]).subspan(starts_[key]);
        if (!std::ranges::is_sorted(rows, is_earlier)) std::ranges::stable_sort(rows, is_earlier);
      }
    });
    Row kept = 0;
    for (std::size_t key = 0; key < keys; ++key) {
      for (Row slot = std::exchange(starts_[key], kept); slot < starts_[key + 1]; ++slot) {
        if (kept == starts_[key] || is_earlier(slots_[kept - 1], slots_[slot])) {
          slots_[kept++] = slots_[slot];
        } else if (as_of.direction != AsOfDirection::Forward) {
          slots_[kept - 1] = slots_[slot];
        }
      }
    }
    slots_.resize(starts_.back() = kept);
  });
  times_ = take(times, slots_);
}

void AsOfIndex::find(const Column& times, std::span<Row> keys) const {
  if (keys.empty()) return;
  visit_kind(times.kind(),
             [&]<class T>(std::type_identity<T>) { find_among(times.values<T>(), keys); });
}

template <class T>
void AsOfIndex::find_among(std::span<const T> times, std::span<Row> keys) const {
  const T* const build = times_.values<T>().data();
  const auto is_earlier = [](const T& a, const T& b) { return less(a, b); };
  std::vector<SlotSearch> searches(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (keys[row] != kNoRow) searches[row] = {starts_[keys[row]], 0, starts_[keys[row] + 1]};
  }
  // Drivers mostly come by time, so a batch needs only a few of the rows. NaN would hide the
  // others.
  if (starts_.size() == 2 && !std::is_same_v<T, double>) {
    const auto [least, most] = std::ranges::minmax(times, is_earlier);
    const T* const first = std::lower_bound(build, build + slots_.size(), least, is_earlier);
    const T* const end = std::upper_bound(first, build + slots_.size(), most, is_earlier);
    std::ranges::fill(
        searches, SlotSearch{static_cast<Row>(first - build), 0, static_cast<Row>(end - build)});
  }
  find_corners(build, times.data(), 0, searches,
               [](const T& driver, const T& other) { return !less(driver, other); });

  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (keys[row] == kNoRow) continue;
    const T& time = times[row];
    const Row first = starts_[keys[row]];
    const Row end = starts_[keys[row] + 1];
    // The rows before this one are at most the driver's time.
    const Row corner = searches[row].corner[0];
    const bool is_exact = corner > first && !less(build[corner - 1], time);
    const Row before_end = corner - Row{is_exact && !allows_equal_};
    const Row after = corner - Row{is_exact && allows_equal_};
    bool has_before = as_of_.direction != AsOfDirection::Forward && before_end > first;
    bool has_after = as_of_.direction != AsOfDirection::Backward && after < end;
    if constexpr (kHasGaps<T>) {
      if (!as_of_.tolerance.is_null()) {
        const auto widest = widest_gap<T>(as_of_.tolerance);
        has_before = has_before && gap(build[before_end - 1], time) <= widest;
        has_after = has_after && gap(time, build[after]) <= widest;
      }
      if (has_before && has_after)
        has_after = gap(time, build[after]) <= gap(build[before_end - 1], time);
    }
    keys[row] = has_after ? slots_[after] : has_before ? slots_[before_end - 1] : kNoRow;
  }
}

}  // namespace headrace
