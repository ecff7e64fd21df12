// Runs of packed rows. A run is cut into blocks, and is all in memory or all on disk.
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
#include "exec/sort/packed_row.h"
#include "exec/spill/spill_file.h"

namespace headrace {

/// Memory that neighbouring blocks share. A merge lets go of it as it passes them.
class RunMemory {
 public:
  char* add(std::size_t bytes) {
    bytes_ += bytes;
    return buffers_.emplace_back(bytes).data();
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::vector<Buffer> buffers_;
  std::size_t bytes_ = 0;
};

struct PackedBlock {
  /// The block's rows do not precede it, and those of the run's earlier blocks do. So a merge can
  /// be divided between workers without reading a block.
  std::string fence;
  /// Null on disk.
  std::shared_ptr<const RunMemory> memory = nullptr;
  /// The rows of a bucket, in no order. Other blocks have none, and are sorted.
  std::vector<std::string_view> pages = {};
  const char* start = nullptr;  ///< In memory.
  std::uint64_t place = 0;      ///< In the file.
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

/// A sorted block's rows, ready for a search.
struct OpenBlock {
  std::shared_ptr<const void> owner;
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
  OpenBlock open(const PackedBlock& block, std::shared_ptr<const void> memory) const;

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

}  // namespace headrace
