// Merging by key ranges. The runs' fences cut the keys into ranges that fit the cache. A worker
// finds each run's share of a range by binary search and radix-sorts them together, which is
// quicker than a tournament once there are more than a few runs, and needs nothing from the range
// before.
#pragma once

#include <optional>

#include "exec/sort/sorted_runs.h"

namespace headrace {

/// A block that neighbouring ranges share. The first to need it reads it.
class SharedBlock;

struct MergedRows {
  Buffer entries;
  std::span<const SortEntry> rows;
  /// Keeps the rows' bytes.
  std::shared_ptr<const void> owner;
};

/// The rows that precede `high`, if there is one, and not `low`.
struct KeyRange {
  std::string low;
  std::optional<std::string> high;
  std::vector<std::shared_ptr<SharedBlock>> blocks;

  /// Ranges may be merged at the same time.
  MergedRows merge() const;
};

class RunMerger {
 public:
  /// `store` and `runs` must outlast the ranges. The runs give up their memory as they are merged.
  RunMerger(const RunStore& store, std::span<PackedRun> runs, std::size_t range_bytes);

  /// The ranges in order. It reads no rows, so it is quick.
  std::optional<KeyRange> next();

 private:
  struct Cursor {
    std::size_t run;
    std::size_t block;
  };

  /// Memory that only ranges and the rows that they gave still hold.
  struct Passed {
    std::weak_ptr<const RunMemory> memory;
    std::size_t bytes;
    PackedRun* run;
  };

  PackedBlock& block_at(Cursor cursor) const { return runs_[cursor.run].blocks[cursor.block]; }
  std::shared_ptr<SharedBlock> take(Cursor cursor);

  const RunStore& store_;
  std::span<PackedRun> runs_;
  std::size_t range_bytes_;
  /// Each run's next block, as a heap with the lowest fence on top.
  std::vector<Cursor> waiting_;
  /// Each run's latest block, which may reach into the next range.
  std::vector<std::shared_ptr<SharedBlock>> current_;
  std::vector<Passed> passed_;
};

}  // namespace headrace
