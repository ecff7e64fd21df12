// The sliding totals that are no sums: those that pick a row, and those that keep a frame's values.

#include "exec/aggregate/sliding.h"

#include <map>
#include <numeric>
#include <set>

#include "column/nested.h"
#include "exec/aggregate/fold.h"
#include "exec/aggregate/quantile.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

using cxl::AggregateFunction;

constexpr Place kNoPlace = -1;
/// About what an ordered set takes for a value, beside the value.
constexpr std::size_t kSetNodeBytes = 48;

/// A value that outlasts its part.
template <class T>
using Kept = std::conditional_t<std::is_same_v<T, Text>, std::string, T>;

template <class T>
std::size_t kept_bytes(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) return sizeof(T) + value.size();
  if constexpr (std::is_same_v<T, Value>) return sizeof(T) + value.heap_bytes();
  return sizeof(T);
}

/// Ends the work on a batch of frames, of which one does not fit.
struct FrameTooLarge final : std::exception {};

/// Counts the bytes that are kept of a frame.
class FrameBudget {
 public:
  explicit FrameBudget(std::size_t max_bytes) : max_bytes_(max_bytes) {}
  void take(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > max_bytes_) throw FrameTooLarge();
  }
  void give(std::size_t bytes) { bytes_ -= bytes; }
  void clear() { bytes_ = 0; }

 private:
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
};

/// `first` and `last` of the rows that pass a filter: it knows the nearest that does.
class PassingRow {
 public:
  PassingRow(const Total& total, PlacedRows& rows)
      : filter_(rows, {total.args.back().id}), is_first_(total.function == AggregateFunction::First) {}

  Place pick(PlaceRange frame) {
    if (is_first_) {
      if (frame.first < searched_.first || frame.first > searched_.end)
        searched_ = {frame.first, frame.first};
      while (searched_.end < frame.end && !passes(searched_.end)) ++searched_.end;
      return searched_.end < frame.end ? searched_.end : kNoPlace;
    }
    slide(*this, searched_, frame);
    return last_ >= frame.first ? last_ : kNoPlace;
  }

  void clear() { last_ = kNoPlace; }
  void add(Place place) { last_ = passes(place) ? place : last_; }
  static bool remove(Place /*place*/) { return true; }

 private:
  bool passes(Place place) {
    const bool* const flag = filter_.value_at<bool>(place);
    return flag != nullptr && *flag;
  }

  PlaceCursor filter_;
  bool is_first_;
  /// For `first`, rows of which none passes.
  PlaceRange searched_;
  Place last_ = kNoPlace;
};

/// `min`, `max`, `arg_min` and `arg_max`. It keeps the rows that no later one beats, best first.
template <class T>
class BestRow {
 public:
  BestRow(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : keys_(rows, {total.args.back().id, total.args.front().id}),
        takes_lower_(total.function == AggregateFunction::Min ||
                     total.function == AggregateFunction::ArgMin),
        budget_(max_bytes) {}

  Place pick(PlaceRange frame) {
    // While the frame's start stands still, only the best row counts.
    if (is_anchored_ && frame.first != held_.first && frame.first < held_.end) {
      is_anchored_ = false;
      held_ = {};
    }
    slide(*this, held_, frame);
    return candidates_.empty() ? kNoPlace : candidates_.front().first;
  }

  void clear() {
    candidates_.clear();
    budget_.clear();
  }

  void add(Place place) {
    const T* const key = keys_.value_at<T>(place);
    if (key == nullptr || keys_.columns()[1].is_null(keys_.seek(place))) return;
    for (; !candidates_.empty(); candidates_.pop_back()) {
      const std::weak_ordering order = order_of<T>(*key, candidates_.back().second);
      if (order == 0 || (order < 0) != takes_lower_) break;
      budget_.give(kept_bytes(candidates_.back().second) + sizeof(Place));
    }
    if (is_anchored_ && !candidates_.empty()) return;
    budget_.take(kept_bytes(candidates_.emplace_back(place, *key).second) + sizeof(Place));
  }

  bool remove(Place place) {
    if (candidates_.empty() || candidates_.front().first != place) return true;
    budget_.give(kept_bytes(candidates_.front().second) + sizeof(Place));
    candidates_.pop_front();
    return true;
  }

 private:
  PlaceCursor keys_;
  bool takes_lower_;
  bool is_anchored_ = true;
  FrameBudget budget_;
  PlaceRange held_;
  std::deque<std::pair<Place, Kept<T>>> candidates_;
};

/// Gives the value in the row that `pick(frame)` finds.
template <class Pick>
class PickedValue final : public SlidingTotal {
 public:
  PickedValue(const Total& total, PlacedRows& rows, Pick pick)
      : value_(total.args.front()), rows_(rows), pick_(std::move(pick)) {}

  Column over(std::span<const PlaceRange> frames, std::span<Fault> /*faults*/) override {
    std::vector<Place> places(frames.size());
    std::ranges::transform(frames, places.begin(), std::ref(pick_));
    return rows_.gather(value_, places);
  }

 private:
  const Field& value_;
  PlacedRows& rows_;
  Pick pick_;
};

template <class Pick>
std::unique_ptr<SlidingTotal> picking(const Total& total, PlacedRows& rows, Pick pick) {
  return std::make_unique<PickedValue<Pick>>(total, rows, std::move(pick));
}

/// The base of the totals that keep each value of the frame that is not null. `Derived` has
/// `insert`, `erase`, `forget` and `finish`.
template <class Derived, class T>
class ValueKeeper : public SlidingTotal {
 public:
  Column over(std::span<const PlaceRange> frames, std::span<Fault> faults) override {
    Column results = Column::allocate(result_, frames.size());
    for (Row row = 0; row < frames.size(); ++row) {
      slide(*this, held_, frames[row]);
      faults[row] = derived().finish(results, row);
    }
    return results;
  }

  void clear() {
    derived().forget();
    budget_.clear();
  }
  void add(Place place) {
    if (const T* value = entering_.value_at<T>(place)) budget_.take(derived().insert(Kept<T>(*value)));
  }
  bool remove(Place place) {
    if (const T* value = leaving_.value_at<T>(place)) budget_.give(derived().erase(Kept<T>(*value)));
    return true;
  }

 private:
  friend Derived;

  ValueKeeper(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : entering_(rows, {total.args.front().id}),
        leaving_(entering_),
        result_(total.result.type.kind),
        budget_(max_bytes) {}
  Derived& derived() { return static_cast<Derived&>(*this); }

  PlaceCursor entering_;
  PlaceCursor leaving_;
  Kind result_;
  FrameBudget budget_;
  PlaceRange held_;
};

template <class T>
class SlidingDistinctCount final : public ValueKeeper<SlidingDistinctCount<T>, T> {
 public:
  SlidingDistinctCount(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : ValueKeeper<SlidingDistinctCount, T>(total, rows, max_bytes) {}

  // Both return the bytes by which it grows or shrinks.
  std::size_t insert(const Kept<T>& value) {
    return ++counts_[value] == 1 ? kSetNodeBytes + kept_bytes(value) : 0;
  }
  std::size_t erase(const Kept<T>& value) {
    const auto found = counts_.find(value);
    if (--found->second > 0) return 0;
    const std::size_t bytes = kSetNodeBytes + kept_bytes(found->first);
    counts_.erase(found);
    return bytes;
  }
  void forget() { counts_.clear(); }
  Fault finish(Column& results, Row row) const {
    return put(results, row, static_cast<std::int64_t>(counts_.size()));
  }

 private:
  struct Less {
    bool operator()(const Kept<T>& a, const Kept<T>& b) const { return order_of<T>(a, b) < 0; }
  };
  std::map<Kept<T>, std::int64_t, Less> counts_;
};

/// Keeps the values up to the quantile's place apart from those after it.
template <class T>
class SlidingQuantile final : public ValueKeeper<SlidingQuantile<T>, T> {
 public:
  SlidingQuantile(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : ValueKeeper<SlidingQuantile, T>(total, rows, max_bytes), quantile_(total.settings) {}

  std::size_t insert(T value) {
    side_of(value).insert(value);
    return kSetNodeBytes + sizeof(T);
  }
  std::size_t erase(T value) {
    std::multiset<T, Precedes>& side = side_of(value);
    side.erase(side.find(value));
    return kSetNodeBytes + sizeof(T);
  }
  void forget() {
    lower_.clear();
    upper_.clear();
  }
  Fault finish(Column& results, Row row) {
    if (lower_.empty() && upper_.empty()) return put_null(results, row);
    const Quantile::Place place = quantile_.place_among(lower_.size() + upper_.size());
    while (lower_.size() <= place.rank) lower_.insert(lower_.end(), upper_.extract(upper_.begin()));
    while (lower_.size() > place.rank + 1)
      upper_.insert(upper_.begin(), lower_.extract(std::prev(lower_.end())));
    const T value = *lower_.rbegin();
    return Quantile::put_between<T>(place, {value, upper_.empty() ? value : *upper_.begin()},
                                    results, row);
  }

 private:
  std::multiset<T, Precedes>& side_of(T value) {
    return lower_.empty() || Precedes()(*lower_.rbegin(), value) ? upper_ : lower_;
  }

  Quantile quantile_;
  std::multiset<T, Precedes> lower_;
  std::multiset<T, Precedes> upper_;
};

/// `collect`. The arrays of a batch share their elements, unless they are boxed.
class SlidingArrays final : public SlidingTotal {
 public:
  SlidingArrays(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : total_(total), rows_(rows), max_bytes_(max_bytes) {}

  Column over(std::span<const PlaceRange> frames, std::span<Fault> /*faults*/) override {
    const std::vector<Place> places =
        passing({std::ranges::min(frames, {}, &PlaceRange::first).first,
                 std::ranges::max(frames, {}, &PlaceRange::end).end});
    const Column elements = rows_.gather(total_.args.front(), places);
    const auto rows_of = [&](PlaceRange frame) {
      const auto first = std::ranges::lower_bound(places, frame.first);
      return ChildRows{static_cast<Row>(first - places.begin()),
                       static_cast<Row>(std::ranges::lower_bound(places, frame.end) - first)};
    };
    const Type type = total_.result.type;
    if (type.has_members() && !is_boxed(elements.kind())) {
      Column arrays = Column::nested(type, frames.size(), {elements});
      std::ranges::transform(frames, arrays.mutable_values<ChildRows>().begin(), rows_of);
      return arrays;
    }
    FrameBudget budget(max_bytes_);
    std::vector<Row> taken;
    std::vector<Row> sizes;
    for (const PlaceRange frame : frames) {
      const auto [first, count] = rows_of(frame);
      budget.take(count * sizeof(Value));
      taken.resize(taken.size() + count);
      std::iota(taken.end() - count, taken.end(), first);
      sizes.push_back(count);
    }
    return lists_of(type, take(elements, taken), sizes);
  }

 private:
  std::vector<Place> passing(PlaceRange all) {
    FrameBudget budget(max_bytes_);
    PlaceCursor filter(rows_, {total_.args.back().id});
    std::vector<Place> places;
    for (Place place = all.first; place < all.end; ++place) {
      if (total_.has_filter) {
        const bool* const passes = filter.value_at<bool>(place);
        if (passes == nullptr || !*passes) continue;
      }
      budget.take(sizeof(Place) + sizeof(Value));
      places.push_back(place);
    }
    return places;
  }

  const Total& total_;
  PlacedRows& rows_;
  std::size_t max_bytes_;
};

/// Turns FrameTooLarge into a fault.
class WithinBudget final : public SlidingTotal {
 public:
  WithinBudget(std::unique_ptr<SlidingTotal> total, Kind result)
      : total_(std::move(total)), result_(result) {}

  Column over(std::span<const PlaceRange> frames, std::span<Fault> faults) override try {
    return total_->over(frames, faults);
  } catch (const FrameTooLarge&) {
    faults.front() = Fault::TooLarge;
    return Column::nulls(result_, frames.size());
  }

 private:
  std::unique_ptr<SlidingTotal> total_;
  Kind result_;
};

std::unique_ptr<SlidingTotal> make_sliding_end(const Total& total, PlacedRows& rows, Place skipped) {
  if (total.has_filter) {
    return picking(total, rows, [row = PassingRow(total, rows)](PlaceRange frame) mutable {
      return row.pick(frame);
    });
  }
  return picking(total, rows,
                 [skipped, is_first = total.function == AggregateFunction::First](PlaceRange frame) {
                   if (frame.end - frame.first <= skipped) return kNoPlace;
                   return is_first ? frame.first + skipped : frame.end - 1;
                 });
}

std::unique_ptr<SlidingTotal> make_sliding_keeper(const Total& total, PlacedRows& rows,
                                                  std::size_t max_bytes) {
  if (total.function == AggregateFunction::Collect)
    return std::make_unique<SlidingArrays>(total, rows, max_bytes);
  return visit_kind(
      total.args.back().type.kind,
      [&]<class T>(std::type_identity<T>) -> std::unique_ptr<SlidingTotal> {
        if (total.function == AggregateFunction::CountDistinct)
          return std::make_unique<SlidingDistinctCount<T>>(total, rows, max_bytes);
        if constexpr (AnyOf<T, std::int64_t, double, Decimal>) {
          if (total.function == AggregateFunction::Quantile)
            return std::make_unique<SlidingQuantile<T>>(total, rows, max_bytes);
        }
        return picking(total, rows,
                       [best = BestRow<T>(total, rows, max_bytes)](PlaceRange frame) mutable {
                         return best.pick(frame);
                       });
      });
}

}  // namespace

PlacedRows::Part PlacedRows::part_at(Place place) {
  // The two ends of a frame and its current row, each perhaps at the edge of a part.
  constexpr std::size_t kPartsHeld = 4;
  for (const Part& part : recent_) {
    if (place >= part.places.first && place < part.places.end) return part;
  }
  if (recent_.size() == kPartsHeld) recent_.pop_front();
  const auto end = std::ranges::upper_bound(ends_, place);
  const auto index = static_cast<std::size_t>(end - ends_.begin());
  return recent_.emplace_back(PlaceRange{index == 0 ? 0 : end[-1], *end}, load_(index));
}

Column PlacedRows::gather(const Field& field, std::span<const Place> places) {
  PlaceCursor cursor(*this, {field.id});
  std::vector<Column> pieces;
  std::vector<Row> rows;
  rows.reserve(places.size());
  const auto end_piece = [&] {
    pieces.push_back(cursor.columns().empty() ? nulls_of(field.type, rows.size())
                                              : take_or_null(cursor.columns()[0], rows));
    rows.clear();
  };
  for (const Place place : places) {
    if (place >= 0 && !cursor.holds(place) && !cursor.columns().empty()) end_piece();
    rows.push_back(place < 0 ? kNoRow : static_cast<Row>(cursor.seek(place)));
  }
  end_piece();
  return pieces.size() == 1 ? pieces.front() : concat(pieces);
}

void PlaceCursor::load(Place place) {
  const PlacedRows::Part part = rows_->part_at(place);
  places_ = part.places;
  columns_ = part.rows.columns(ids_);
}

std::unique_ptr<SlidingTotal> make_sliding_total(const Total& total, PlacedRows& rows,
                                                 std::size_t max_bytes, Place skipped) {
  switch (total.function) {
    case AggregateFunction::Count:
    case AggregateFunction::Sum:
    case AggregateFunction::Avg:
    case AggregateFunction::WeightedAvg: return make_sliding_sum(total, rows);
    case AggregateFunction::Stddev:
    case AggregateFunction::Variance:
    case AggregateFunction::Covariance:
    case AggregateFunction::Correlation: return make_sliding_spread(total, rows);
    case AggregateFunction::First:
    case AggregateFunction::Last: return make_sliding_end(total, rows, skipped);
    default:
      return std::make_unique<WithinBudget>(make_sliding_keeper(total, rows, max_bytes),
                                            total.result.type.kind);
  }
}

}  // namespace headrace
