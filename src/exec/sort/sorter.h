// The one sort, behind Sort steps, the repair of a file, and every return to row sequence.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/memory.h"
#include "exec/operator.h"
#include "exec/spill/batch_store.h"

namespace headrace {

class Run;

struct SorterOptions {
  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top = {};
};

/// A stable, parallel sort that spills. It streams nothing, and `finish` gives all rows.
std::unique_ptr<Operator> make_sorter(Run& run, MemoryAccount& account, SorterOptions options);

/// Batches whose rows are sorted, within each batch and from one to the next.
using SortedRun = std::vector<BatchStore::Ticket>;

/// Merges any number of runs on all workers, within the account, taking their batches from `store`.
/// Of equal rows, the earlier run's come first.
void merge_runs(Run& run, MemoryAccount& account, BatchStore& store, std::vector<SortedRun> runs,
                std::span<const SortKey> keys, Outlet& outlet);

}  // namespace headrace
