#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exec/join/join_shape.h"
#include "exec/join/key_groups.h"
#include "exec/join/range_index.h"

namespace headrace {

/// Finds the build rows whose keys fit a driver row's, in build sequence. Threads may share it.
class JoinIndex {
 public:
  /// Holds `rows`, which ascend, under `keys`, which are some of the shape's. It is built on all
  /// workers of `run`, if there is one.
  JoinIndex(const JoinShape& shape, const JoinKeys& keys, const SideKeys& build, Rows rows,
            Run* run);

  /// Whether no driver row can have two candidates.
  bool is_unique() const { return is_unique_; }
  /// If it is unique: each driver row's candidate, or `kNoRow`.
  std::vector<Row> only_candidates(const SideKeys& driver, std::size_t size) const;

  /// One for each driver row, excluded or not.
  std::vector<SlotSearch> start_searches(const SideKeys& driver, std::size_t size) const;
  /// Gives the next candidates of a search that is not done. Returns their count.
  std::size_t next(SlotSearch& search, std::span<Row> rows) const;

 private:
  bool try_unique(Rows groups, Rows rows);
  std::vector<Row> fill_slots(Rows groups, Rows rows);

  // Places in `SideKeys::values`.
  std::vector<std::size_t> equalities_;
  std::vector<std::size_t> bounds_;

  std::optional<KeyGroups> groups_;
  bool is_unique_ = false;
  /// Where each group's slots start. A unique index has one slot a group, which may be `kNoRow`.
  std::vector<Row> starts_;
  std::vector<Row> slots_;
  std::optional<RangeIndex> ranges_;
};

}  // namespace headrace
