#include "exec/join/range_index.h"

#include <algorithm>
#include <array>
#include <utility>

#include "exec/join/join_index.h"

namespace headrace {
namespace {

using cxl::Op;

constexpr std::size_t kLongestWalk = 32;
constexpr std::size_t kLeafSlots = 32;
constexpr std::size_t kChildren = 8;

/// Each key's slots, those first that pass most easily.
std::vector<Row> slots_by_rank(const RangeIndex::Bound& bound, Rows starts) {
  std::vector<Row> slots(bound.values.size());
  for (Row slot = 0; slot < slots.size(); ++slot) slots[slot] = slot;
  visit_kind(bound.values.kind(), [&]<class T>(std::type_identity<T>) {
    const T* const values = bound.values.values<T>().data();
    const auto by_value = [values](Row a, Row b) { return less(values[a], values[b]); };
    for (std::size_t key = 0; key + 1 < starts.size(); ++key) {
      const auto first = slots.begin() + starts[key];
      const auto end = slots.begin() + starts[key + 1];
      if (!std::is_sorted(first, end, by_value)) std::sort(first, end, by_value);
      if (!small_values_pass(bound.op)) std::reverse(first, end);
    }
  });
  return slots;
}

}  // namespace

RangeIndex::RangeIndex(std::vector<Bound> bounds, Rows starts, Run* run)
    : bounds_(std::move(bounds)), points_(starts.back()), ranked_(starts.back()) {
  std::array<std::vector<Row>, 2> slots;
  parallel_for(run, bounds_.size(), [&](std::size_t axis) {
    slots[axis] = slots_by_rank(bounds_[axis], starts);
    bounds_[axis].values = take(bounds_[axis].values, slots[axis]);
  });
  for (Row rank = 0; rank < slots[1].size(); ++rank) points_[slots[1][rank]].y = rank;
  for (Row rank = 0; rank < slots[0].size(); ++rank) {
    Point& point = points_[slots[0][rank]];
    point.x = rank;
    Row lower = rank;
    while (lower > 0 && ranked_[lower - 1].y >= point.y) lower = ranked_[lower - 1].lower;
    ranked_[rank] = {slots[0][rank], point.y, lower};
  }
}

void RangeIndex::aim(std::span<const Column> values, std::span<SlotSearch> searches) const {
  for (std::size_t axis = 0; axis < bounds_.size(); ++axis) {
    const Op op = bounds_[axis].op;
    const bool is_inclusive = op == Op::LessOrEqual || op == Op::GreaterOrEqual;
    visit_kind(values[axis].kind(), [&]<class T>(std::type_identity<T>) {
      const auto search = [&](auto passes) {
        find_corners(bounds_[axis].values.values<T>().data(), values[axis].values<T>().data(), axis,
                     searches, passes);
      };
      if (op == Op::Less || op == Op::GreaterOrEqual) {
        search(
            [=](const T& driver, const T& build) { return less(driver, build) != is_inclusive; });
      } else {
        search(
            [=](const T& driver, const T& build) { return less(build, driver) != is_inclusive; });
      }
    });
  }
}

std::size_t RangeIndex::next(SlotSearch& search, std::span<Row> slots) const {
  if (!search.is_long) {
    if (const auto count = walk(search, slots)) return *count;
    search.is_long = true;
    std::call_once(tree_built_, [this] { build_tree(); });
  }
  // The lowest node that holds all the slots left.
  std::size_t level = 0;
  while (search.next / levels_[level].width != (search.end - 1) / levels_[level].width) ++level;
  const std::size_t count = descend(level, search.next / levels_[level].width, search, slots);
  search.next = count == slots.size() ? slots.back() + 1 : search.end;
  return count;
}

std::optional<std::size_t> RangeIndex::walk(SlotSearch& search, std::span<Row> slots) const {
  if (bounds_.size() == 1 && search.corner[0] - search.first > kLongestWalk) return std::nullopt;
  std::array<Row, kLongestWalk> found;  // NOLINT(*-member-init): only `count` are read.
  std::size_t count = 0;
  std::size_t steps = 0;
  for (Row end = search.corner[0]; end > search.first; ++steps) {
    if (steps == kLongestWalk) return std::nullopt;
    const Ranked& row = ranked_[end - 1];
    const bool passes = row.y < search.corner[1];
    found[count] = row.slot;
    count += Row{passes} & Row{row.slot >= search.next};
    end = row.lower + (Row{passes} * (end - 1 - row.lower));
  }
  if (count > 1) std::sort(found.begin(), found.begin() + count);
  search.next = count > slots.size() ? found[slots.size()] : search.end;
  count = std::min(count, slots.size());
  std::copy_n(found.begin(), count, slots.begin());
  return count;
}

std::size_t RangeIndex::descend(std::size_t level, std::size_t node, const SlotSearch& search,
                                std::span<Row> slots) const {
  const std::size_t first = std::max<std::size_t>(node * levels_[level].width, search.next);
  const std::size_t end = std::min<std::size_t>((node + 1) * levels_[level].width, search.end);
  std::size_t count = 0;
  if (level == 0) {
    for (std::size_t slot = first; slot < end && count < slots.size(); ++slot) {
      slots[count] = static_cast<Row>(slot);
      count += Row{points_[slot].x < search.corner[0]} & Row{points_[slot].y < search.corner[1]};
    }
    return count;
  }
  const std::size_t width = levels_[level - 1].width;
  for (std::size_t child = first / width; child * width < end && count < slots.size(); ++child) {
    if (!levels_[level - 1].holds_point(child, search)) continue;
    count += descend(level - 1, child, search, slots.subspan(count));
  }
  return count;
}

void RangeIndex::build_tree() const {
  std::vector<Point> candidates;
  Level leaves{.width = kLeafSlots};
  for (std::size_t first = 0; first < points_.size(); first += kLeafSlots) {
    const std::size_t end = std::min(first + kLeafSlots, points_.size());
    candidates.assign(points_.begin() + first, points_.begin() + end);
    leaves.add_node(candidates);
  }
  levels_.push_back(std::move(leaves));
  while (levels_.back().width < points_.size()) {
    const Level& below = levels_.back();
    const std::size_t nodes = below.starts.size() - 1;
    Level level{.width = below.width * kChildren};
    for (std::size_t first = 0; first < nodes; first += kChildren) {
      candidates.assign(below.points.begin() + below.starts[first],
                        below.points.begin() + below.starts[std::min(first + kChildren, nodes)]);
      level.add_node(candidates);
    }
    levels_.push_back(std::move(level));
  }
}

void RangeIndex::Level::add_node(std::vector<Point>& candidates) {
  std::ranges::sort(candidates, {}, &Point::x);
  Row lowest = kNoRow;
  for (const Point point : candidates) {
    if (point.y < lowest) points.push_back(point);
    lowest = std::min(lowest, point.y);
  }
  starts.push_back(static_cast<Row>(points.size()));
}

bool RangeIndex::Level::holds_point(std::size_t node, const SlotSearch& search) const {
  const Point* step = &points[starts[node]];
  std::size_t left = starts[node + 1] - starts[node];
  if (step->x >= search.corner[0] || step[left - 1].y >= search.corner[1]) return false;
  // The last step to the left of the corner is the lowest there.
  while (left > 1) {
    const std::size_t half = left / 2;
    __builtin_prefetch(step + (half / 2));
    __builtin_prefetch(step + half + (half / 2));
    step += step[half].x < search.corner[0] ? half : 0;
    left -= half;
  }
  return step->y < search.corner[1];
}

}  // namespace headrace
