// Finding the rows that pass one or two inequalities, in row sequence, without visiting the rest.
//
// Each bound sorts the rows so that those which pass come first; a row's place there is its rank. A
// search thus asks for the points below a corner in the plane of ranks. Few points are found by a
// short walk down the first bound's order. Many are found through a tree over the rows in sequence,
// in which each node keeps only its staircase: the points with no other below and to the left. One
// binary search then tells whether a node holds any point, however the ranges overlap.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "column/column.h"
#include "cxl/expr.h"
#include "exec/join/corner_search.h"

namespace headrace {

class Run;

class RangeIndex {
 public:
  struct Bound {
    cxl::Op op{};   ///< As in `driver op build`.
    Column values;  ///< By slot. None is null or NaN.
  };

  /// Key k has the slots from `starts[k]` to `starts[k + 1]`.
  RangeIndex(std::vector<Bound> bounds, Rows starts, Run* run);

  /// Sets the corner of each search from its row's value for each bound.
  void aim(std::span<const Column> values, std::span<SlotSearch> searches) const;
  /// Gives the next slots that pass, ascending. Returns their count.
  std::size_t next(SlotSearch& search, std::span<Row> slots) const;

 private:
  struct Point {
    Row x = 0;
    Row y = 0;
  };
  /// By the first bound's rank.
  struct Ranked {
    Row slot = 0;
    Row y = 0;
    Row lower = 0;  ///< One past the nearest earlier rank with a smaller `y`, or 0.
  };
  /// The staircases of the nodes of one width, each by rising x and falling y.
  struct Level {
    std::size_t width = 0;
    std::vector<Row> starts = {0};
    std::vector<Point> points;

    void add_node(std::vector<Point>& candidates);
    bool holds_point(std::size_t node, const SlotSearch& search) const;
  };

  std::optional<std::size_t> walk(SlotSearch& search, std::span<Row> slots) const;
  std::size_t descend(std::size_t level, std::size_t node, const SlotSearch& search,
                      std::span<Row> slots) const;
  void build_tree() const;

  std::vector<Bound> bounds_;  // With their values by rank.
  std::vector<Point> points_;  // By slot.
  std::vector<Ranked> ranked_;
  // Built for the first long search.
  mutable std::once_flag tree_built_;
  mutable std::vector<Level> levels_;
};

}  // namespace headrace
