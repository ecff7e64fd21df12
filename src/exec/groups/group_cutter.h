// Cuts a stream whose groups are neighbours into whole groups. Those inside a piece are whole
// already. The one that is open at a piece's end waits in a store until a later piece closes it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "exec/spill/batch_store.h"
#include "exec/worker.h"

namespace headrace {

/// A group that may be larger than memory.
struct StoredGroup {
  std::vector<BatchStore::Ticket> parts;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  /// The ordinal of the row that closed it, unless the input's end did.
  std::optional<std::uint64_t> closed_at;

  /// Gives ordinals to `part`, which follows `given` of the group's rows.
  void place(Batch& part, std::uint64_t given) const;
};

/// Rows, and one past the last row of each of their groups.
struct Groups {
  Batch rows;
  std::vector<Row> ends;
  /// From `find_groups`: the ordinal of each group's first row.
  std::vector<std::uint64_t> ordinals = {};
};

Groups find_groups(std::span<const Batch> batches, std::span<const ColumnId> keys);

/// Calls must come in row sequence, one at a time. A group's rows take the ordinal of the row that
/// closes it, so failures keep one sequence wherever the pieces are cut.
class GroupCutter {
 public:
  struct Cut {
    StoredGroup closed;  ///< Comes first. May have no rows.
    Groups whole;
  };

  GroupCutter(BatchStore& store, std::span<const ColumnId> keys);

  Cut add(const Groups& next);
  std::uint64_t open_bytes() const { return open_.bytes; }
  StoredGroup take_open();

 private:
  void extend(const Batch& rows);

  BatchStore& store_;
  std::vector<SortKey> keys_;
  StoredGroup open_;
  Batch open_key_;
};

}  // namespace headrace
