// For rows whose groups are neighbours. Each piece handles the groups that lie wholly inside it, in
// parallel. Only its first and last group can reach into other pieces.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "column/batch.h"
#include "exec/batch_bytes.h"

namespace headrace {

/// The first row of each group, and then `rows`, which is above 0. With no keys there is one group.
std::vector<Row> group_bounds(std::span<const Column> keys, std::size_t rows);

/// The columns that tell groups apart. Thread-safe.
class GroupKey {
 public:
  explicit GroupKey(std::span<const ColumnId> columns);

  std::vector<Row> bounds(const Batch& rows) const;
  /// Whether the first row of `later` is in the group of the last row of `earlier`.
  bool continues(const Batch& earlier, const Batch& later) const;
  /// The key of the last row, as a compact batch.
  Batch of_last_row(const Batch& rows) const;

 private:
  std::vector<ColumnId> columns_;
  std::vector<SortKey> comparison_;
};

/// Carries the last group that an operator has seen from one piece to the next. `State` is what the
/// operator keeps of a group, such as its totals or its stored rows.
template <class State>
class OpenGroup {
 public:
  struct Group {
    /// Absent while there is no group.
    std::optional<Batch> key;
    State state;
  };

  explicit OpenGroup(std::span<const ColumnId> keys, State empty = {})
      : key_(keys), open_{{}, std::move(empty)} {}

  const GroupKey& key() const { return key_; }
  Group& current() { return open_; }

  /// Takes the next `count` groups, in a piece's turn. Of `rows` it reads only the first and the
  /// last key. `add(state, i)` adds group `i` to a state.
  ///
  /// The first group is added to the open one if it has the same key. Any other group closes the
  /// open one, which is then swapped with `closed`, an empty Group, and the last group is left
  /// open. Returns the groups between, which are whole and follow `closed`. So `first` is 1 if the
  /// open group was continued, and otherwise 0.
  template <class Add>
  RowRange carry(std::span<const Batch> rows, std::size_t count, Group& closed, const Add& add) {
    if (count == 0) return {0, 0};
    const bool continues = open_.key && key_.continues(*open_.key, rows.front());
    const std::size_t first = continues ? 1 : 0;
    if (continues) add(open_.state, 0);
    if (first == count) return {first, 0};
    std::swap(open_, closed);
    open_.key = key_.of_last_row(rows.back());
    add(open_.state, count - 1);
    return {first, count - 1 - first};
  }

 private:
  GroupKey key_;
  Group open_;
};

}  // namespace headrace
