// Totals over a frame that moves along rows. A total keeps what it knows of one frame, and takes
// in and drops only the rows by which the next differs.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "column/batch.h"
#include "exec/aggregate/accumulator.h"

namespace headrace {

/// The number of a row among `PlacedRows`, from 0.
using Place = std::int64_t;

struct PlaceRange {
  Place first = 0;
  Place end = 0;
};

/// Rows in parts, which may be on disk. Only the few that were read last are held.
class PlacedRows {
 public:
  struct Part {
    PlaceRange places;
    Batch rows;
  };

  /// `ends` has the place after each part.
  PlacedRows(std::vector<Place> ends, std::function<Batch(std::size_t part)> load)
      : ends_(std::move(ends)), load_(std::move(load)) {}

  Part part_at(Place place);
  /// The column's values at those places. A negative one gives null.
  Column gather(const Field& field, std::span<const Place> places);

 private:
  std::vector<Place> ends_;
  std::function<Batch(std::size_t)> load_;
  std::deque<Part> recent_;
};

/// Reads some columns, one part at a time.
class PlaceCursor {
 public:
  PlaceCursor(PlacedRows& rows, std::vector<ColumnId> ids) : rows_(&rows), ids_(std::move(ids)) {}

  bool holds(Place place) const { return place >= places_.first && place < places_.end; }
  /// Makes `columns` those of the part that has the place, and returns its row there.
  std::size_t seek(Place place) {
    if (!holds(place)) [[unlikely]]
      load(place);
    return static_cast<std::size_t>(place - places_.first);
  }
  std::span<const Column> columns() const { return columns_; }

  /// Of the first column. Absent for null, and valid until the next call.
  template <class T>
  const T* value_at(Place place) {
    const std::size_t row = seek(place);
    return columns_[0].is_null(row) ? nullptr : &columns_[0].values<T>()[row];
  }

 private:
  void load(Place place);

  PlacedRows* rows_;
  std::vector<ColumnId> ids_;
  PlaceRange places_;
  std::vector<Column> columns_;
};

class SlidingTotal {
 public:
  virtual ~SlidingTotal() = default;
  /// A result and a fault for each frame. It is quick while frames only move forward.
  virtual Column over(std::span<const PlaceRange> frames, std::span<Fault> faults) = 0;
};

/// Moves `state` from the frame `held` to `frame`. It has `clear()`, `add(place)` and
/// `remove(place)`, which may return false to be filled afresh.
template <class State>
[[gnu::always_inline]] inline void slide(State& state, PlaceRange& held, PlaceRange frame) {
  bool is_kept = frame.first < held.end && frame.first >= held.first && frame.end >= held.end;
  for (; is_kept && held.first < frame.first; ++held.first) is_kept = state.remove(held.first);
  if (!is_kept) {
    state.clear();
    held = {frame.first, frame.first};
  }
  for (; held.end < frame.end; ++held.end) state.add(held.end);
}

// `total` and `rows` must outlast what these make.

/// `count`, `sum`, `avg` and `weighted_avg`.
std::unique_ptr<SlidingTotal> make_sliding_sum(const Total& total, PlacedRows& rows);
/// `stddev`, `variance`, `covariance` and `correlation`.
std::unique_ptr<SlidingTotal> make_sliding_spread(const Total& total, PlacedRows& rows);

/// Of any function. What it must keep of a frame is at most `max_bytes`, or else that is a fault.
/// `skipped` is for `first`: how many rows of the frame it passes over.
std::unique_ptr<SlidingTotal> make_sliding_total(const Total& total, PlacedRows& rows,
                                                 std::size_t max_bytes, Place skipped);

}  // namespace headrace
