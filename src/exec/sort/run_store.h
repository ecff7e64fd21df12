// Sorted runs of packed rows, cut into blocks. A run is all in memory or all on disk.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/memory.h"
#include "exec/sort/radix_sort.h"
#include "exec/spill/spill_file.h"

namespace headrace {

struct PackedBlock {
  /// The block's rows do not precede it, and those of the run's earlier blocks do. So a merge can
  /// be divided between workers without reading a block.
  std::string fence;
  std::uint64_t place = 0;  ///< In the run's memory, or else in the file.
  std::size_t bytes = 0;
  std::size_t rows = 0;
};

struct PackedRun {
  std::vector<PackedBlock> blocks;
  std::shared_ptr<const Buffer> memory;
  Reservation reservation;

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

  OpenBlock open(const PackedRun& run, const PackedBlock& block) const;

 private:
  std::size_t block_bytes() const;
  std::vector<PackedBlock> write(std::span<const SortEntry> rows, std::string fence,
                                 std::size_t first_bytes, char* memory);

  MemoryAccount& account_;
  SpillFile file_;
  std::size_t first_block_bytes_;
  std::atomic<std::size_t> runs_added_ = 0;
  std::atomic<std::size_t> index_bytes_ = 0;
};

}  // namespace headrace
