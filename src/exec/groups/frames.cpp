#include "exec/groups/frames.h"

#include "exec/aggregate/totals.h"
#include "exec/hash/key_table.h"

namespace headrace {
namespace {

/// Finds one end of range frames, by walking on from where it found the last.
class RangeEdge {
 public:
  /// With `passes_equal`, the edge lies after the rows that have the very value.
  RangeEdge(PlacedRows& rows, SortKey key, ColumnId values, bool passes_equal, bool is_end)
      : keys_(rows, {key.column}),
        key_(key),
        values_(values),
        passes_equal_(passes_equal),
        is_end_(is_end) {}

  void find(const Batch& rows, std::span<const PlaceRange> groups, std::span<PlaceRange> frames) {
    const Column& values = rows[values_];
    visit_kind(values.kind(), [&]<class T>(std::type_identity<T>) {
      for (std::size_t row = 0; row < frames.size(); ++row) {
        const T* const value = values.is_null(row) ? nullptr : &values.values<T>()[row];
        const auto [first, end] = groups[row];
        place_ = std::max(place_, first);
        const Place before = place_;
        while (place_ < end && lies_before(place_, value)) ++place_;
        // A month before a later time can be an earlier one, as months are cut short.
        if (std::is_same_v<T, DateTime> && place_ == before) {
          while (place_ > first && !lies_before(place_ - 1, value)) --place_;
        }
        (is_end_ ? frames[row].end : frames[row].first) = place_;
      }
    });
  }

 private:
  /// The frame of a null is all the nulls.
  template <class T>
  bool lies_before(Place place, const T* value) {
    const T* const key = keys_.value_at<T>(place);
    if (key == nullptr && value == nullptr) return is_end_;
    if (key == nullptr || value == nullptr) return (key == nullptr) == key_.nulls_first;
    const std::weak_ordering order = order_of(*key, *value);
    return order == 0 ? passes_equal_ : (order < 0) != key_.descending;
  }

  PlaceCursor keys_;
  SortKey key_;
  ColumnId values_;
  bool passes_equal_;
  bool is_end_;
  Place place_ = 0;
};

std::vector<Place> ends_of_parts(const StoredGroup& group) {
  std::vector<Place> ends;
  ends.reserve(group.parts.size());
  for (Place end = 0; const BatchStore::Ticket part : group.parts) ends.push_back(end += part.rows);
  return ends;
}

}  // namespace

/// Finds the rows that tie with each row in the window's order.
class FramedValues::Peers {
 public:
  Peers(PlacedRows& rows, std::span<const SortKey> order) : rows_(rows), order_(order) {}

  std::vector<PlaceRange> of_next_rows(Place first, std::span<const PlaceRange> groups) {
    std::vector<PlaceRange> peers(groups.size());
    for (std::size_t row = 0; row < peers.size(); ++row) {
      if (const Place place = first + static_cast<Place>(row); place == current_.end) {
        current_ = {place, order_.empty() ? groups[row].end : place + 1};
        while (current_.end < groups[row].end && !differs_from_last(current_.end)) ++current_.end;
      }
      peers[row] = current_;
    }
    return peers;
  }

 private:
  bool differs_from_last(Place place) {
    if (place >= marked_.end) mark_part(place);
    return changes_[static_cast<std::size_t>(place - marked_.first)] != 0;
  }

  void mark_part(Place place) {
    const PlacedRows::Part part = rows_.part_at(place);
    marked_ = part.places;
    changes_.assign(part.rows.size(), 0);
    mark_key_changes(part.rows.columns(column_ids(order_)), changes_);
    if (marked_.first == 0) return;
    const Batch before = rows_.part_at(marked_.first - 1).rows;
    changes_[0] =
        std::is_neq(compare_rows(before, static_cast<Row>(before.size() - 1), part.rows, 0, order_))
            ? 1
            : 0;
  }

  PlacedRows& rows_;
  std::span<const SortKey> order_;
  PlaceRange current_;
  PlaceRange marked_;
  std::vector<std::uint8_t> changes_;
};

struct FramedValues::Call {
  const Window::Framed& framed;
  std::unique_ptr<SlidingTotal> total;
  std::vector<RangeEdge> edges = {};

  /// `peers` is there if the frame is a range.
  std::vector<PlaceRange> frames_of(const Batch& rows, Place first,
                                    std::span<const PlaceRange> groups,
                                    std::span<const PlaceRange> peers) {
    const auto& [by_range, start, end] = framed.frame;
    std::vector<PlaceRange> frames(peers.begin(), peers.end());
    frames.resize(groups.size());
    for (RangeEdge& edge : edges) edge.find(rows, groups, frames);
    const Place from = first + start.rows() + (start.is_open ? 1 : 0);
    const Place to = first + end.rows() + (end.is_open ? 0 : 1);
    for (Place row = 0; PlaceRange& frame : frames) {
      const PlaceRange group = groups[static_cast<std::size_t>(row)];
      if (!by_range) frame = {from + row, to + row};
      frame.first =
          start.is_unbounded ? group.first : std::clamp(frame.first, group.first, group.end);
      frame.end = end.is_unbounded ? group.end : std::clamp(frame.end, frame.first, group.end);
      ++row;
    }
    return frames;
  }
};

FramedValues::FramedValues(const Window& window, const Groups& groups, std::size_t max_bytes)
    : window_(window),
      rows_({groups.ends.back()}, [rows = groups.rows](std::size_t /*part*/) { return rows; }),
      group_ends_(groups.ends.begin(), groups.ends.end()) {
  start(max_bytes);
}

FramedValues::FramedValues(const Window& window, const BatchStore& store, const StoredGroup& group,
                           std::size_t max_bytes)
    : window_(window),
      rows_(ends_of_parts(group), [&](std::size_t part) { return store.get(group.parts[part]); }),
      group_ends_{static_cast<Place>(group.rows)} {
  start(max_bytes);
}

FramedValues::~FramedValues() = default;

void FramedValues::start(std::size_t max_bytes) {
  for (const Window::Framed& framed : window_.framed) {
    Call& call =
        calls_.emplace_back(framed, make_sliding_total(framed, rows_, max_bytes, framed.skipped));
    const auto& [by_range, start, end] = framed.frame;
    if (framed.start)
      call.edges.emplace_back(rows_, *framed.key, framed.start->id, start.is_open, false);
    if (framed.end) call.edges.emplace_back(rows_, *framed.key, framed.end->id, !end.is_open, true);
    if (by_range && !peers_) peers_ = std::make_unique<Peers>(rows_, window_.order);
  }
}

std::vector<PlaceRange> FramedValues::next_groups(std::size_t rows) {
  std::vector<PlaceRange> groups;
  groups.reserve(rows);
  for (const Place first = next_; groups.size() < rows;) {
    if (next_ == group_ends_[group_]) ++group_;
    next_ = std::min(group_ends_[group_], first + static_cast<Place>(rows));
    groups.resize(static_cast<std::size_t>(next_ - first),
                  {group_ == 0 ? 0 : group_ends_[group_ - 1], group_ends_[group_]});
  }
  return groups;
}

void FramedValues::add_to(Batch& rows, RowFailures& failures) {
  if (calls_.empty()) return;
  const Place first = next_;
  const std::vector<PlaceRange> groups = next_groups(rows.size());
  const std::vector<PlaceRange> peers =
      peers_ ? peers_->of_next_rows(first, groups) : std::vector<PlaceRange>();
  for (Call& call : calls_) {
    std::vector<Fault> faults(rows.size());
    rows.set(call.framed.result.id,
             call.total->over(call.frames_of(rows, first, groups, peers), faults));
    for (Row row = 0; row < faults.size(); ++row) {
      if (faults[row] != Fault::None) failures.add(failure_of(call.framed, faults[row], row));
    }
  }
}

ColumnSet FramedValues::arrays() const {
  ColumnSet ids;
  for (const Total& total : window_.framed) {
    if (total.function == cxl::AggregateFunction::Collect) ids.insert(total.result.id);
  }
  return ids;
}

}  // namespace headrace
