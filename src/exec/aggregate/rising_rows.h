// Files are often sorted by an id without saying so. While the one key of a hash Aggregate only
// rises, its rows are merely kept. If that holds to the end they are totalled as a stream, with no
// table.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "exec/aggregate/grouping.h"
#include "exec/worker.h"

namespace headrace {

/// Thread-safe until the input has ended.
class RisingRows {
 public:
  explicit RisingRows(Grouping& grouping);

  /// Keeps the rows if they rise, and so have all others so far.
  bool try_keep(const Batch& rows, Numbering& numbering, const Worker& worker);

  /// Once the input has ended: whether it has all rows, and they rise from each batch to the next.
  bool has_all() const { return is_rising_ && !kept_.empty(); }
  /// Gives the rows in sequence. Unless it `has_all`, they have their positions.
  void give(Outlet& outlet);

 private:
  struct Kept {
    std::int64_t position = 0;
    BatchStore::Ticket ticket;
    /// The keys of the first and the last row.
    Value first;
    Value last;
  };

  Grouping& grouping_;
  std::atomic<bool> is_rising_;
  std::optional<BatchStore> store_;
  std::mutex mutex_;
  std::vector<Kept> kept_;
};

}  // namespace headrace
