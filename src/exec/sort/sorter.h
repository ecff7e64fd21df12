// The one sort, behind Sort steps, the repair of a file, and every return to row sequence.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/memory.h"
#include "exec/operator.h"

namespace headrace {

class Run;

struct SorterOptions {
  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top = {};
  /// The bytes of columns that will join the rows as they leave, so that pieces do not grow too
  /// large.
  const std::atomic<std::uint64_t>* bytes_to_come = nullptr;
  /// No two rows are equal in the keys, so they need no position.
  bool has_no_ties = false;
  /// Nothing else will use the account, so later steps may have the memory as the rows leave.
  bool hands_on_memory = false;
};

/// A stable, parallel sort that spills. It streams nothing, and `finish` gives all rows. Its
/// consumers need not be told when a piece or a stage ends.
std::unique_ptr<Operator> make_sorter(Run& run, MemoryAccount& account, SorterOptions options);

}  // namespace headrace
