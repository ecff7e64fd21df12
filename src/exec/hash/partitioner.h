// Divides rows among partitions by their hashes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "column/batch.h"
#include "column/value_packer.h"

namespace headrace {

/// The rows of a batch, by partition and in sequence within each.
struct PartitionedRows {
  std::vector<Row> rows;
  /// Where each partition starts in `rows`, and then the end.
  std::vector<Row> bounds;

  Rows rows_of(std::size_t partition) const {
    return Rows(rows).subspan(bounds[partition], bounds[partition + 1] - bounds[partition]);
  }
  /// Returns the partition's rows, and leaves it none.
  std::vector<Row> extract(std::size_t partition);
};

/// Maps hashes to `count` partitions. Different seeds divide independently of each other and of
/// the bits that a hash table uses, so one partition's rows can be divided again.
class HashPartitioning {
 public:
  /// For a cluster's crossings, whose receivers divide their rows further from seed 0.
  static constexpr unsigned kCrossingSeed = 32;
  /// For the shards of a table, which may hold one partition of rows that were spilled.
  static constexpr unsigned kShardSeed = 33;

  explicit HashPartitioning(std::size_t count, unsigned seed = 0);

  std::size_t count() const { return count_; }
  PartitionedRows scatter(std::span<const std::uint64_t> hashes) const;
  /// For dividing one of these partitions.
  HashPartitioning next(std::size_t count) const { return HashPartitioning(count, seed_ + 1); }
  /// False after so many divisions that rows which are still together must have equal hashes.
  bool may_divide() const { return seed_ < 16; }

 private:
  std::size_t count_;
  unsigned seed_;
  std::uint64_t multiplier_ = 1;
};

/// The keys of some rows, divided by their hashes among several KeyTables.
struct ShardedKeys : PartitionedRows {
  ShardedKeys() = default;
  ShardedKeys(std::vector<Column> keys, std::size_t size, std::size_t shards);

  // For the rows of one shard.

  std::vector<Column> keys_of(std::size_t shard) const;
  std::span<const std::uint64_t> hashes_of(std::size_t shard) const {
    return std::span(hashes).subspan(bounds[shard], rows_of(shard).size());
  }

  std::vector<Column> columns;
  /// In the sequence of `rows`.
  std::vector<std::uint64_t> hashes;
};

/// Gathers each partition's rows, in sequence, into batches that are worth handling. Used by one
/// thread at a time.
class Partitioner {
 public:
  /// Takes a partition's next batch, which owns all it holds.
  using Deliver = std::function<void(std::size_t partition, Batch)>;

  /// It holds about `bytes` in all.
  Partitioner(HashPartitioning partitioning, std::size_t bytes, Deliver deliver);

  /// All batches have the same columns.
  void add(const Batch& batch, std::span<const std::uint64_t> hashes) {
    add(batch, scatter(hashes));
  }
  /// The same in two parts, of which the first is thread-safe.
  PartitionedRows scatter(std::span<const std::uint64_t> hashes) const {
    return partitioning_.scatter(hashes);
  }
  void add(const Batch& batch, const PartitionedRows& scattered);
  /// Delivers all that it holds.
  void flush();

 private:
  struct Bin {
    std::vector<Column> columns;
    std::size_t rows = 0;
    std::size_t heap_bytes = 0;
  };

  struct BinColumn {
    ColumnId id;
    Kind kind;
    /// For arrays and maps, which the bins hold packed.
    std::unique_ptr<ValuePacker> packer;
  };

  void start(const Batch& batch);
  void append(std::size_t partition, std::span<const Column> columns, Rows rows);
  void deliver(std::size_t partition);

  HashPartitioning partitioning_;
  std::size_t bin_bytes_;
  Deliver deliver_;
  std::vector<Bin> bins_;
  std::vector<BinColumn> columns_;
  std::size_t bin_rows_ = 0;
};

}  // namespace headrace
