// Building, storing and merging sorted runs of packed rows. A run is cut into blocks, and is all in
// memory or all on disk.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/memory.h"
#include "exec/sort/packed_row.h"
#include "exec/sort/row_codec.h"
#include "exec/sort/sorter.h"
#include "exec/spill/spill_file.h"

namespace headrace {

struct PackedBlock {
  /// The block's rows do not precede it, and those of the run's earlier blocks do. So a merge can
  /// be divided between workers without reading a block.
  std::string fence;
  /// Null on disk. Neighbouring blocks share it, and a merge lets go of it as it passes them.
  std::shared_ptr<const Buffer> memory;
  std::uint64_t place = 0;  ///< In `memory`, or else in the file.
  std::size_t bytes = 0;
  std::size_t rows = 0;
};

struct PackedRun {
  std::vector<PackedBlock> blocks;
  Reservation reservation;

  bool is_in_memory() const { return !blocks.empty() && blocks.front().memory != nullptr; }
  /// The memory that a merge needs to have one of the blocks open.
  std::size_t open_bytes() const;
};

/// A block's rows, ready for a search.
struct OpenBlock {
  std::shared_ptr<const Buffer> owner;
  const char* start = nullptr;
  std::vector<std::uint32_t> offsets;
};

/// Thread-safe.
class RunStore {
 public:
  RunStore(SpillSpace& space, MemoryAccount& account, std::size_t block_bytes)
      : account_(account), file_(space), first_block_bytes_(block_bytes) {}

  /// Copies sorted rows, at least one and of `bytes` in all, into a run: in memory, if the account
  /// has room to spare.
  PackedRun add(std::span<const SortEntry> rows, std::size_t bytes);

  /// Writes a stretch of a longer run to disk. `fence` is that of its first block.
  std::vector<PackedBlock> spill(std::span<const SortEntry> rows, std::string fence);
  PackedRun run_on_disk(std::vector<PackedBlock> blocks);

  /// `memory` is what the block had.
  OpenBlock open(const PackedBlock& block, std::shared_ptr<const Buffer> memory) const;

 private:
  std::size_t block_bytes() const;
  std::vector<PackedBlock> write(std::span<const SortEntry> rows, std::string fence,
                                 std::size_t first_bytes, std::size_t bytes_in_memory);

  MemoryAccount& account_;
  SpillFile file_;
  std::size_t first_block_bytes_;
  std::atomic<std::size_t> runs_added_ = 0;
  std::atomic<std::size_t> index_bytes_ = 0;
};

/// One worker's rows: packs them until it holds `run_bytes`, and then sorts them into a run.
class RunBuilder {
 public:
  RunBuilder(const SorterOptions& options, const RowCodec& codec, RunStore& store,
             MemoryAccount& account, std::size_t run_bytes)
      : options_(options), codec_(codec), store_(store), room_(account), run_bytes_(run_bytes) {}

  /// The rows have positions that rise from `position`.
  void add(const Batch& batch, std::int64_t position);
  /// Frees its memory, and gives all its runs.
  std::vector<PackedRun> finish();

 private:
  /// The first key of the last row in the top so far. A row with a later one is not wanted.
  struct Cutoff {
    RowCodec codec;
    ByteWriter row;
  };

  Batch first_key_of(Batch batch) const;
  Batch without_rows_past_cutoff(const Batch& batch) const;
  void set_cutoff(const SortEntry& last);
  void make_room();
  std::span<const SortEntry> sort();
  /// Sorts what it holds. That becomes a run, unless it `may_keep` it and the top is small.
  void flush(bool may_keep);

  const SorterOptions& options_;
  const RowCodec& codec_;
  RunStore& store_;
  Reservation room_;
  std::size_t run_bytes_;
  ByteWriter rows_;
  std::size_t row_count_ = 0;
  std::optional<Cutoff> cutoff_;
  std::vector<PackedRun> runs_;
};

// Merging by key ranges. The runs' fences cut the keys into ranges that fit the cache. A worker
// finds each run's share of a range by binary search and radix-sorts them together, which is
// quicker than a tournament once there are more than a few runs, and needs nothing from the range
// before.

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
    std::weak_ptr<const Buffer> memory;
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
