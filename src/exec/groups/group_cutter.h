// Cuts a stream whose groups are neighbours into whole groups. Those inside a piece are whole
// already. The one that is open at a piece's end waits in a store until a later piece closes it.
#pragma once

#include <cstdint>
#include <vector>

#include "exec/spill/batch_store.h"
#include "exec/worker.h"

namespace headrace {

/// A group that may be larger than memory.
struct StoredGroup {
  std::vector<BatchStore::Ticket> parts;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

/// Rows, and one past the last row of each of their groups.
struct Groups {
  Batch rows;
  std::vector<Row> ends;
};

Groups find_groups(std::span<const Batch> batches, std::span<const ColumnId> keys);

/// Calls must come in row sequence, one at a time.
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
