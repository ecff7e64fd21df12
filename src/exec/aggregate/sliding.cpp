// The sliding totals that are no sums: those that pick a row, and those that keep a frame's values.

#include "exec/aggregate/sliding.h"

#include <map>
#include <numeric>

#include "column/nested.h"
#include "exec/aggregate/fold.h"
#include "exec/aggregate/quantile.h"
#include "exec/aggregate/ranked_values.h"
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
      : filter_(rows, {total.args.back().id}),
        is_first_(total.function == AggregateFunction::First) {}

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
/// In sorted values that is every row. So of each block but the frame's first it keeps only the
/// best, and reads the block again when the frame's start gets there.
template <class T>
class BestRow {
 public:
  BestRow(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : entering_(rows, {total.args.back().id, total.args.front().id}),
        reread_(entering_),
        takes_lower_(total.function == AggregateFunction::Min ||
                     total.function == AggregateFunction::ArgMin),
        budget_(max_bytes) {}

  Place pick(PlaceRange frame) {
    // While the frame's start stands still, only the best row counts.
    if (is_anchored_ && frame.first != held_.first && frame.first < held_.end) {
      is_anchored_ = false;
      held_ = {};
    }
    start_ = frame.first;
    slide(*this, held_, frame);
    if (!is_anchored_ && start_ >= near_end_) enter_block();
    const bool is_far =
        !far_.empty() && (near_.empty() || beats(far_.front().second, near_.front().second));
    if (is_far) return far_.front().first;
    return near_.empty() ? kNoPlace : near_.front().first;
  }

  void clear() {
    near_.clear();
    far_.clear();
    budget_.clear();
    near_end_ = end_of_block(start_);
  }

  void add(Place place) {
    offer(is_anchored_ || place >= near_end_ ? far_ : near_, entering_, place);
  }

  bool remove(Place place) {
    for (Candidates* candidates : {&near_, &far_}) {
      if (!candidates->empty() && candidates->front().first == place) drop_first(*candidates);
    }
    return true;
  }

 private:
  using Candidates = std::deque<std::pair<Place, Kept<T>>>;
  static constexpr Place kBlockRows = 512;

  static Place end_of_block(Place place) { return (place | (kBlockRows - 1)) + 1; }
  static std::size_t bytes_of(const Kept<T>& key) { return kept_bytes(key) + sizeof(Place); }

  bool beats(const auto& key, const Kept<T>& other) const {
    const std::weak_ordering order = order_of<T>(key, other);
    return order != 0 && (order < 0) == takes_lower_;
  }

  void offer(Candidates& candidates, PlaceCursor& keys, Place place) {
    const T* const key = keys.value_at<T>(place);
    if (key == nullptr || keys.columns()[1].is_null(keys.seek(place))) return;
    for (; !candidates.empty() && beats(*key, candidates.back().second); candidates.pop_back())
      budget_.give(bytes_of(candidates.back().second));
    const bool is_outdone = &candidates == &far_ && !far_.empty() &&
                            (is_anchored_ || place < end_of_block(far_.back().first));
    if (!is_outdone) budget_.take(bytes_of(candidates.emplace_back(place, *key).second));
  }

  void drop_first(Candidates& candidates) {
    budget_.give(bytes_of(candidates.front().second));
    candidates.pop_front();
  }

  void enter_block() {
    near_end_ = end_of_block(start_);
    if (!far_.empty() && far_.front().first < near_end_) drop_first(far_);
    for (Place place = start_; place < std::min(near_end_, held_.end); ++place)
      offer(near_, reread_, place);
  }

  PlaceCursor entering_;
  PlaceCursor reread_;
  bool takes_lower_;
  bool is_anchored_ = true;
  FrameBudget budget_;
  PlaceRange held_;
  Place start_ = 0;
  /// `near_` has the rows before this place, and `far_` the others.
  Place near_end_ = 0;
  Candidates near_;
  Candidates far_;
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
    if (const T* value = entering_.value_at<T>(place))
      budget_.take(derived().insert(Kept<T>(*value)));
  }
  bool remove(Place place) {
    if (const T* value = leaving_.value_at<T>(place))
      budget_.give(derived().erase(Kept<T>(*value)));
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

template <class T>
class SlidingQuantile final : public ValueKeeper<SlidingQuantile<T>, T> {
 public:
  SlidingQuantile(const Total& total, PlacedRows& rows, std::size_t max_bytes)
      : ValueKeeper<SlidingQuantile, T>(total, rows, max_bytes), quantile_(total.settings) {}

  std::size_t insert(T value) {
    values_.insert(value);
    return RankedValues<T>::kValueBytes;
  }
  std::size_t erase(T value) {
    values_.erase(value);
    return RankedValues<T>::kValueBytes;
  }
  void forget() { values_.clear(); }
  Fault finish(Column& results, Row row) {
    if (values_.size() == 0) return put_null(results, row);
    const Quantile::Place place = quantile_.place_among(values_.size());
    const T value = values_.at(place.rank);
    const T next = place.rank + 1 < values_.size() ? values_.at(place.rank + 1) : value;
    return Quantile::put_between<T>(place, {value, next}, results, row);
  }

 private:
  Quantile quantile_;
  RankedValues<T> values_;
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

std::unique_ptr<SlidingTotal> make_sliding_end(const Total& total, PlacedRows& rows,
                                               Place skipped) {
  if (total.has_filter) {
    return picking(total, rows, [row = PassingRow(total, rows)](PlaceRange frame) mutable {
      return row.pick(frame);
    });
  }
  return picking(
      total, rows,
      [skipped, is_first = total.function == AggregateFunction::First](PlaceRange frame) {
        if (frame.end - frame.first <= skipped) return kNoPlace;
        return is_first ? frame.first + skipped : frame.end - 1;
      });
}

std::unique_ptr<SlidingTotal> make_sliding_keeper(const Total& total, PlacedRows& rows,
                                                  std::size_t max_bytes) {
  if (total.function == AggregateFunction::Collect)
    return std::make_unique<SlidingArrays>(total, rows, max_bytes);
  return visit_kind(total.args.back().type.kind,
                    [&]<class T>(std::type_identity<T>) -> std::unique_ptr<SlidingTotal> {
                      if (total.function == AggregateFunction::CountDistinct)
                        return std::make_unique<SlidingDistinctCount<T>>(total, rows, max_bytes);
                      if constexpr (AnyOf<T, std::int64_t, double, Decimal>) {
                        if (total.function == AggregateFunction::Quantile)
                          return std::make_unique<SlidingQuantile<T>>(total, rows, max_bytes);
                      }
                      return picking(total, rows,
                                     [best = BestRow<T>(total, rows, max_bytes)](
                                         PlaceRange frame) mutable { return best.pick(frame); });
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
