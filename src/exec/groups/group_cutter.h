// Cuts a stream whose groups are neighbours into whole groups. Those inside a piece are whole
// already. The one that is open at a piece's end waits in a store until a later piece closes it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/groups/open_group.h"
#include "exec/spill/batch_store.h"

namespace headrace {

/// A group that may be larger than memory.
struct StoredGroup {
  std::vector<BatchStore::Ticket> parts;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  /// The ordinal of the row that closed it, unless the input's end did.
  std::optional<std::uint64_t> closed_at;

  void append(BatchStore::Ticket part);
  /// Gives ordinals to `part`, which follows `given` of the group's rows.
  void place(Batch& part, std::uint64_t given) const;
};

/// Rows, and one past the last row of each of their groups.
struct Groups {
  Batch rows;
  std::vector<Row> ends;
  /// From `find_groups`: the ordinal of each group's first row.
  std::vector<std::uint64_t> ordinals = {};

  Row first_row(std::size_t group) const { return group == 0 ? 0 : ends[group - 1]; }
};

Groups find_groups(std::span<const Batch> batches, std::span<const ColumnId> keys);

/// Its methods serve the three phases of an OrderedOperator. A group's rows take the ordinal of the
/// row that closes it, so failures keep one sequence wherever the pieces are cut.
class GroupCutter {
 public:
  /// Some rows on their way through those phases.
  struct Cut {
    Groups groups;
    /// The last of those groups, which is never known to be whole.
    std::optional<BatchStore::Ticket> last;
    /// The group that these rows close. It comes first, and may have no rows.
    StoredGroup closed;
    RowRange whole = {0, 0};
  };

  GroupCutter(BatchStore& store, std::span<const ColumnId> keys) : store_(store), open_(keys) {}

  /// Before the turn.
  Cut prepare(Groups groups) const;
  /// In the turn. It copies no rows.
  void carry(Cut& cut);
  /// After the turn: completes `closed`, and returns the whole groups that follow it.
  Groups complete(Cut& cut) const;
  /// Takes a group out of the store, as one batch.
  Groups load(const StoredGroup& group) const;

  // In a turn, or once the input has ended.

  std::uint64_t open_bytes() { return open_.current().state.bytes; }
  StoredGroup take_open() { return std::exchange(open_.current(), {}).state; }

 private:
  BatchStore& store_;
  OpenGroup<StoredGroup> open_;
};

}  // namespace headrace
